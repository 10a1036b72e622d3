# `caper build` compiles these into every module.
caper_ship(${CAPER_LIB_DIR}/kit/rtl
  rtl/evaluate.hpp rtl/hooks.cpp rtl/hooks.hpp rtl/idle_junk.hpp rtl/initial_state.hpp
  rtl/lanes.hpp rtl/pin_adapter.hpp rtl/streams.cpp rtl/verilated_afu.hpp rtl/wave.hpp)

caper_ship(${CMAKE_INSTALL_INCLUDEDIR}/caper/afu job/job.h memcopy/memcopy.h walk/walk.h)

add_library(caper_pins INTERFACE)
target_include_directories(caper_pins INTERFACE .)
target_link_libraries(caper_pins INTERFACE caper_psl)
