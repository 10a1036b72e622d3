add_executable(axi_host host.cpp)
target_link_libraries(axi_host PRIVATE caper::caper)
add_custom_target(axi_bench DEPENDS axi_host)

foreach(bits 32 512)
  caper_add_afu(axi-copy-${bits} SOURCES copy_afu.sv VERILATOR_FLAGS -GDataBits=${bits}
    EXCLUDE_FROM_ALL)
  add_library(axi_bare_afu_${bits} STATIC)
  verilate(axi_bare_afu_${bits} PREFIX Vcopy SOURCES copy_afu.sv
    VERILATOR_ARGS ${flags} -GDataBits=${bits})
  target_compile_options(axi_bare_afu_${bits} PRIVATE -w)
  add_executable(axi_bare_loop_${bits} bare_loop.cpp)
  target_link_libraries(axi_bare_loop_${bits} PRIVATE axi_bare_afu_${bits})
  target_include_directories(axi_bare_loop_${bits} SYSTEM PRIVATE
    $<TARGET_PROPERTY:axi_bare_afu_${bits},INTERFACE_INCLUDE_DIRECTORIES>)
  set_target_properties(axi_bare_afu_${bits} axi_bare_loop_${bits} PROPERTIES
    UNITY_BUILD OFF INTERPROCEDURAL_OPTIMIZATION ON POSITION_INDEPENDENT_CODE OFF)
  add_dependencies(axi_bench axi-copy-${bits} axi_bare_loop_${bits})
endforeach()
