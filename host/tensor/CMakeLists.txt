caper_add_library(tensor
  accelerator.cpp
  capabilities.cpp
  cost.cpp
  encoding.cpp
  halves.cpp
  job_memory.cpp
  operations.cpp
  submission.cpp
  tensor.cpp
  $<TARGET_OBJECTS:tensor_plan>)
# The cost model cuts accesses into commands by the kit's own rule.
target_link_libraries(caper_tensor PRIVATE $<BUILD_INTERFACE:caper_module_interface>)
caper_build_quickly(caper_tensor 2)
file(GLOB headers CONFIGURE_DEPENDS include/caper/tensor/*.hpp)
caper_ship(${CMAKE_INSTALL_INCLUDEDIR}/caper/tensor ${headers})
