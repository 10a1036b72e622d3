file(GLOB psl_files CONFIGURE_DEPENDS psl/*)
file(GLOB cell_files CONFIGURE_DEPENDS cells/*)
file(GLOB vendor_files CONFIGURE_DEPENDS vendor/*)
caper_ship(${CAPER_HDL_DIR}/psl ${psl_files})
caper_ship(${CAPER_HDL_DIR}/cells ${cell_files})
caper_ship(${CAPER_HDL_DIR}/vendor ${vendor_files})

function(add_builtin name sources about)
  # A package may be installed on an older machine.
  caper_add_afu(${name} SOURCES ${sources} OPTIONS --portable
    OUTPUT ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/afu/${name}.afu)
  caper_ship_builtin(${name} "${about}")
endfunction()

add_builtin(memcopy-rtl memcopy/memcopy_afu.sv "The twin of memcopy in SystemVerilog")
add_builtin(walk-rtl walk/walk_afu.sv "The twin of walk in SystemVerilog")
add_builtin(walk-directed-rtl walk/walk_directed_afu.sv "The twin of walk-directed in SystemVerilog")
file(GLOB kv_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} kv/*.sv)
add_builtin(kv-rtl "${kv_sources}" "The twin of kv in SystemVerilog")
file(GLOB tensor_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tensor/*.sv)
add_builtin(tensor-rtl "${tensor_sources}"
  "tensor's multiplies, convolutions and embeddings on a systolic array in SystemVerilog")
# For users to build at other sizes.
caper_ship(${CAPER_HDL_DIR}/tensor ${tensor_sources})

if(CAPER_TESTS OR CAPER_BENCHMARKS)
  caper_add_afu(exerciser SOURCES exerciser/exerciser_afu.sv)
endif()
