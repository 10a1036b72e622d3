# Apart from the library, so that tests can put a drive of their own under the log.
add_library(caper_kv_core OBJECT
  contents.cpp
  core.cpp
  fetch.cpp
  index.cpp
  journal.cpp
  log/format.cpp
  log/headers.cpp
  log/log.cpp
  log/record_reader.cpp
  log/recovery.cpp
  log/segments.cpp
  readers.cpp
  store.cpp
  value_cache.cpp)
target_include_directories(caper_kv_core PUBLIC .. ../../afu)
target_link_libraries(caper_kv_core PUBLIC caper::flash fmt::fmt Boost::headers)
target_include_directories(caper_kv_core SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
set_target_properties(caper_kv_core PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

caper_add_library(kv $<TARGET_OBJECTS:caper_kv_core>)
target_link_libraries(caper_kv PUBLIC caper::flash PRIVATE fmt::fmt)
add_dependencies(caper_kv kv-cpp)
caper_ship(${CMAKE_INSTALL_INCLUDEDIR}/caper include/caper/kv.hpp)
