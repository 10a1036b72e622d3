# Provides caper::caper, caper::afu, caper::cxl, caper::kv, caper::flash, caper::tensor,
# caper::forest, caper::graph, caper::onnx, caper::command and caper_add_afu().

# Only a program that reads models needs these.
find_package(Protobuf QUIET)
if(Protobuf_FOUND)
  find_package(ONNX QUIET CONFIG)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/caper-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/CaperAddAfu.cmake")
