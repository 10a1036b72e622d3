# Provides caper::caper, caper::afu, caper::cxl, caper::kv, caper::flash, caper::tensor,
# caper::forest, caper::graph, caper::onnx, caper::zdnn, caper::command and caper_add_afu(). It has
# caper::xrt too, if it was built with XRT's headers.

# Only a program that reads models needs these.
find_package(Protobuf QUIET)
if(Protobuf_FOUND)
  find_package(ONNX QUIET CONFIG)
endif()
# Found as /lib/cmake, where that is a link into /usr, the prefix would be taken for /.
get_filename_component(_caper_targets "${CMAKE_CURRENT_LIST_DIR}/caper-targets.cmake" REALPATH)
include("${_caper_targets}")
unset(_caper_targets)
# Older releases of g++ miscompile some coroutines, so `caper` checks each source of an AFU.
get_target_property(_caper_command caper::command LOCATION)
set(_caper_is_old "$<AND:$<COMPILE_LANG_AND_ID:CXX,GNU>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,15>>")
set_target_properties(caper::afu PROPERTIES
  INTERFACE_COMPILE_DEFINITIONS CAPER_COROUTINES_ARE_CHECKED
  INTERFACE_COMPILE_OPTIONS "$<${_caper_is_old}:SHELL:-wrapper \"${_caper_command}$<COMMA>__compile\">")
unset(_caper_command)
unset(_caper_is_old)
include("${CMAKE_CURRENT_LIST_DIR}/CaperAddAfu.cmake")
