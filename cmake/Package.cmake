include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/caper)
install(EXPORT caper NAMESPACE caper:: FILE caper-targets.cmake DESTINATION ${package_dir})
# Every later release keeps working what an earlier one did.
write_basic_package_version_file(caper-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/caper-config.cmake cmake/CaperAddAfu.cmake
  ${PROJECT_BINARY_DIR}/caper-config-version.cmake DESTINATION ${package_dir})

set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pkgconfig_to_prefix /${pkgconfig_dir} /)
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix ${pkgconfig_to_prefix})
foreach(file caper.pc caper-flash.pc caper-forest.pc caper-graph.pc caper-kv.pc caper-libcxl.pc
    caper-onnx.pc caper-tensor.pc)
  configure_file(cmake/${file}.in ${pkgconfig_dir}/${file} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pkgconfig_dir}/${file} DESTINATION ${pkgconfig_dir})
endforeach()

install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
