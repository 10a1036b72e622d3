# Provides caper::caper, caper::afu, caper::cxl, caper::kv, caper::flash, caper::tensor,
# caper::forest, caper::graph, caper::onnx, caper::command and caper_add_afu().

# Only a program that reads models needs these.
find_package(Protobuf QUIET)
if(Protobuf_FOUND)
  find_package(ONNX QUIET CONFIG)
endif()
# Found as /lib/cmake, where that is a link into /usr, the prefix would be taken for /.
get_filename_component(_caper_targets "${CMAKE_CURRENT_LIST_DIR}/caper-targets.cmake" REALPATH)
include("${_caper_targets}")
unset(_caper_targets)
include("${CMAKE_CURRENT_LIST_DIR}/CaperAddAfu.cmake")
