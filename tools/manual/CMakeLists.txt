set(folder ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_MANDIR}/man1)
configure_file(caper-kv.1.in ${folder}/caper-kv.1 @ONLY)
configure_file(caper.1.in caper.1.in @ONLY)
add_custom_command(OUTPUT ${folder}/caper.1
  COMMAND caper __manual caper.1.in ${folder}/caper.1
  DEPENDS caper ${CMAKE_CURRENT_BINARY_DIR}/caper.1.in
  VERBATIM)
add_custom_target(manual_page ALL DEPENDS ${folder}/caper.1)
install(FILES ${folder}/caper.1 ${folder}/caper-kv.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
