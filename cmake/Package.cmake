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
function(caper_ship_pkgconfig template file)
  configure_file(cmake/${template}.pc.in ${pkgconfig_dir}/${file}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pkgconfig_dir}/${file}.pc DESTINATION ${pkgconfig_dir})
endfunction()
# Further arguments are flags for the linker.
function(caper_describe_library name about requires)
  string(JOIN " " libraries -lcaper-${name} ${ARGN})
  caper_ship_pkgconfig(caper-library caper-${name})
endfunction()
caper_ship_pkgconfig(caper caper)
caper_ship_pkgconfig(caper-libcxl caper-libcxl)
caper_describe_library(flash "flash drive" caper)
caper_describe_library(forest "scoring of forests and boosted trees" caper -lonnx_proto -lprotobuf)
caper_describe_library(graph "graphs of operators" caper-tensor)
caper_describe_library(kv "key-value store" caper-flash)
caper_describe_library(onnx "importer of ONNX models" "caper-graph caper-forest")
caper_describe_library(tensor "tensor accelerator" caper)

install(FILES CHANGELOG.md LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
