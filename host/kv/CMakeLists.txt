caper_add_library(kv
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
  replay.cpp
  store.cpp
  survivors.cpp
  value_cache.cpp)
target_link_libraries(caper_kv PUBLIC caper::flash PRIVATE $<BUILD_INTERFACE:Boost::headers>)
target_include_directories(caper_kv SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
