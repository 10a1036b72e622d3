caper_add_library(tensor
  accelerator.cpp
  capabilities.cpp
  cost.cpp
  encoding.cpp
  halves.cpp
  job_memory.cpp
  operations.cpp
  tensor.cpp
  $<TARGET_OBJECTS:tensor_plan>)
caper_build_quickly(caper_tensor 2)
file(GLOB headers CONFIGURE_DEPENDS include/caper/tensor/*.hpp)
caper_ship(${CMAKE_INSTALL_INCLUDEDIR}/caper/tensor ${headers})
