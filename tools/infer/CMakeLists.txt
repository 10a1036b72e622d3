file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(caper-infer ${sources})
target_link_libraries(caper-infer PRIVATE caper::onnx tools_lib_system nlohmann_json::nlohmann_json)
set_target_properties(caper-infer PROPERTIES
  INSTALL_RPATH $ORIGIN
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR})
caper_build_quickly(caper-infer 1)
install(TARGETS caper-infer DESTINATION ${CAPER_LIB_DIR})
