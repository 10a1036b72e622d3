# The build tree has the shape of an install, so `caper` finds its files the same way in both.
set(CAPER_LIB_DIR ${CMAKE_INSTALL_LIBDIR}/caper)
set(CAPER_HDL_DIR ${CMAKE_INSTALL_DATADIR}/caper/hdl)
set(CAPER_CXL_INCLUDE_DIR ${CMAKE_INSTALL_INCLUDEDIR}/caper/libcxl)
foreach(directory BINDIR LIBDIR DATADIR INCLUDEDIR)
  if(IS_ABSOLUTE "${CMAKE_INSTALL_${directory}}")
    message(FATAL_ERROR "CMAKE_INSTALL_${directory} must be relative: the tree is relocatable")
  endif()
endforeach()

# Puts files of the current source directory into the build tree, and into an install.
function(caper_ship destination)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME)
    configure_file(${file} ${PROJECT_BINARY_DIR}/${destination}/${name} COPYONLY)
  endforeach()
  install(FILES ${ARGN} DESTINATION ${destination})
endfunction()
