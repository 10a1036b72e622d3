caper_add_folder(. USES host_base OPTIMISE 1)
file(RELATIVE_PATH bin_to_lib /${CMAKE_INSTALL_BINDIR} /${CAPER_LIB_DIR})
file(RELATIVE_PATH bin_to_include /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_INCLUDEDIR})
file(RELATIVE_PATH bin_to_data /${CMAKE_INSTALL_BINDIR} /${CAPER_DATA_DIR})
target_compile_definitions(tools_lib_system PUBLIC
  CAPER_BIN_TO_LIB="${bin_to_lib}" CAPER_BIN_TO_INCLUDE="${bin_to_include}"
  CAPER_BIN_TO_DATA="${bin_to_data}")
