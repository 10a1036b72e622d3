add_executable(transfers transfers.cpp)
target_link_libraries(transfers PRIVATE caper_tree caper::cxl)

add_executable(calibrate calibrate.cpp plot.cpp)
target_link_libraries(calibrate PRIVATE tools_lib_system host_profile)
target_compile_definitions(calibrate PRIVATE
  CAPER_COMMAND="$<TARGET_FILE:caper>"
  TRANSFERS="$<TARGET_FILE:transfers>"
  EXERCISER_AFU="${PROJECT_BINARY_DIR}/hdl/exerciser.afu")
caper_build_quickly(calibrate 0)
add_dependencies(calibrate caper transfers exerciser)
