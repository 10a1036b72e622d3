file(GLOB psl_files CONFIGURE_DEPENDS psl/*)
file(GLOB cell_files CONFIGURE_DEPENDS cells/*)
caper_ship(${CAPER_HDL_DIR}/psl ${psl_files})
caper_ship(${CAPER_HDL_DIR}/cells ${cell_files})

function(add_builtin name source about)
  set(stem ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/afu/${name})
  caper_add_afu(${name} SOURCES ${source} OUTPUT ${stem}.afu)
  file(CONFIGURE OUTPUT ${stem}.txt CONTENT "${about}\n")
  install(FILES ${stem}.afu ${stem}.txt DESTINATION ${CAPER_LIB_DIR}/afu)
endfunction()

add_builtin(memcopy-rtl memcopy/memcopy_afu.sv
  "Copies any range of bytes, many lines at a time (caper/afu/memcopy.h)")
add_builtin(walk-rtl walk/walk_afu.sv
  "Follows a linked list, counting nodes and summing a field (caper/afu/walk.h)")

if(CAPER_TESTS OR CAPER_BENCHMARKS)
  caper_add_afu(exerciser SOURCES exerciser/exerciser_afu.sv)
endif()
