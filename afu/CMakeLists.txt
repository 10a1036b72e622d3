# `caper build` compiles these into every module of RTL.
foreach(folder rtl rtl/axi rtl/capi rtl/capi2 rtl/ghdl rtl/skipping rtl/verilator)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*pp)
  list(FILTER files EXCLUDE REGEX "/(axi|capi2|skipping)/[^/]*cpp$")
  caper_ship(${CAPER_LIB_DIR}/kit/afu/${folder} ${files})
endforeach()

# `caper build` compiles these for itself. This puts them under the project's warnings.
if(CAPER_TESTS)
  caper_add_folder(rtl/ghdl OPTIMISE 0)
endif()

# The bridges are linked into the modules that have such ports, and the last into all of Verilog.
foreach(bridge axi capi2 skipping)
  caper_add_folder(rtl/${bridge} USES fmt::fmt-header-only)
  set_target_properties(afu_rtl_${bridge} PROPERTIES
    OUTPUT_NAME caper_${bridge} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/kit)
  install(FILES $<TARGET_FILE:afu_rtl_${bridge}> DESTINATION ${CAPER_LIB_DIR}/kit)
endforeach()

file(GLOB headers CONFIGURE_DEPENDS kit/include/caper/afu/*.hpp)
caper_ship(${CMAKE_INSTALL_INCLUDEDIR}/caper abi/layout.hpp kit/include/caper/afu.hpp)
caper_ship(${CMAKE_INSTALL_INCLUDEDIR}/caper/afu ${headers} abi/job.h abi/stream.h
  kv/isa/kv.h memcopy/isa/memcopy.h tree_search/isa/tree_search.h walk/isa/walk.h)

# Linked into every module of C++.
file(GLOB sources CONFIGURE_DEPENDS kit/*.cpp)
add_library(caper_afu STATIC ${sources})
add_library(caper::afu ALIAS caper_afu)
caper_use_public_headers(caper_afu)
target_link_libraries(caper_afu
  PRIVATE $<BUILD_INTERFACE:caper_module_interface> $<BUILD_INTERFACE:Boost::headers>)
target_compile_features(caper_afu PUBLIC cxx_std_20)
# caper-config.cmake checks other projects' AFUs. These are tested under the sanitizers instead.
target_compile_definitions(caper_afu PUBLIC $<BUILD_INTERFACE:CAPER_COROUTINES_ARE_CHECKED>)
set_target_properties(caper_afu PROPERTIES
  EXPORT_NAME afu
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR})
install(TARGETS caper_afu EXPORT caper ARCHIVE DESTINATION ${CAPER_LIB_DIR})

function(add_cpp_builtin name source about)
  caper_add_module(${name}-cpp ${source} ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/afu/${name})
  caper_ship_builtin(${name} "${about}")
endfunction()

add_cpp_builtin(memcopy memcopy/memcopy_afu.cpp
  "Copies any range of bytes, many lines at a time (caper/afu/memcopy.h)")
add_cpp_builtin(walk walk/walk_afu.cpp
  "Follows a linked list, counting nodes and summing a field (caper/afu/walk.h)")
add_cpp_builtin(walk-directed walk/walk_directed_afu.cpp
  "walk for up to 128 programs at once, in directed mode")
add_cpp_builtin(tree-search tree_search/tree_search_afu.cpp
  "Looks many keys up in a binary search tree (caper/afu/tree_search.h)")
add_cpp_builtin(kv kv/kv_afu.cpp
  "Looks many keys up in a hash table, and delivers their values (caper/kv.hpp)")
add_cpp_builtin(flash flash/flash_afu.cpp
  "A flash drive that is backed by a file (caper/flash.hpp)")
add_cpp_builtin(forest forest/forest_afu.cpp
  "Scores forests and boosted trees, many rows at a time (caper/forest.hpp)")

add_subdirectory(tensor)
