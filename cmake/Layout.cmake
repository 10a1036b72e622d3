# The build tree has the shape of an install, so `caper` finds its files the same way in both.
set(CAPER_LIB_DIR ${CMAKE_INSTALL_LIBDIR}/caper)
set(CAPER_DATA_DIR ${CMAKE_INSTALL_DATADIR}/caper)
set(CAPER_HDL_DIR ${CAPER_DATA_DIR}/hdl)
set(CAPER_CXL_INCLUDE_DIR ${CMAKE_INSTALL_INCLUDEDIR}/caper/libcxl)
foreach(directory BINDIR LIBDIR DATADIR INCLUDEDIR)
  if(IS_ABSOLUTE "${CMAKE_INSTALL_${directory}}")
    message(FATAL_ERROR "CMAKE_INSTALL_${directory} must be relative: the tree is relocatable")
  endif()
endforeach()

# The target of one row of the architecture page, named after its folder: host/base is host_base.
# It has the folder's sources, as one translation unit, and those of its SUBFOLDERS.
function(caper_add_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 row "" "OPTIMISE" "USES;SUBFOLDERS")
  file(RELATIVE_PATH target ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  string(MAKE_C_IDENTIFIER ${target} target)
  set(patterns . ${row_SUBFOLDERS})
  list(TRANSFORM patterns REPLACE "(.+)" "${folder}/\\1/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC caper_tree ${row_USES})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  if(DEFINED row_OPTIMISE)
    caper_build_quickly(${target} ${row_OPTIMISE})
  endif()
endfunction()

# Our own headers are included by their paths from the top of the tree, or else as installed.
add_library(caper_tree INTERFACE)
target_include_directories(caper_tree INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR})

# Puts files of the current source directory into the build tree, and into an install.
function(caper_ship destination)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME)
    configure_file(${file} ${PROJECT_BINARY_DIR}/${destination}/${name} COPYONLY)
  endforeach()
  install(FILES ${ARGN} DESTINATION ${destination})
endfunction()

# Users see the copies that get installed, and so nothing private.
function(caper_use_public_headers target)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

# caper::<name>, a library on the host API. It is static so that the program itself needs libcaper:
# one that only another library needed would come after libc, too late to guard the AFU's accesses.
function(caper_add_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(caper_${name} STATIC ${sources} ${ARGN})
  add_library(caper::${name} ALIAS caper_${name})
  target_include_directories(caper_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(caper_${name} PUBLIC caper::caper PRIVATE $<BUILD_INTERFACE:fmt::fmt-header-only>)
  set_target_properties(caper_${name} PROPERTIES
    OUTPUT_NAME caper-${name}
    EXPORT_NAME ${name}
    UNITY_BUILD_BATCH_SIZE 0
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR})
  install(TARGETS caper_${name} EXPORT caper ARCHIVE DESTINATION ${CAPER_LIB_DIR})
  caper_ship(${CMAKE_INSTALL_INCLUDEDIR}/caper ${name}/include/caper/${name}.hpp)
  file(GLOB headers CONFIGURE_DEPENDS ${name}/include/caper/${name}/*.hpp)
  caper_ship(${CMAKE_INSTALL_INCLUDEDIR}/caper/${name} ${headers})
  if(EXISTS ${PROJECT_SOURCE_DIR}/afu/${name})
    add_dependencies(caper_${name} ${name}-cpp)
  endif()
endfunction()

# Puts a program that links libcaper beside `caper`.
function(caper_ship_command target)
  file(RELATIVE_PATH bin_to_lib /${CMAKE_INSTALL_BINDIR} /${CAPER_LIB_DIR})
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH $ORIGIN/${bin_to_lib}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
  install(TARGETS ${target})
endfunction()

# A C++ AFU at <stem>.afu. Unlike caper_add_afu, it gets this build's warnings and sanitizers.
function(caper_add_module target source stem)
  cmake_path(GET stem PARENT_PATH folder)
  cmake_path(GET stem FILENAME name)
  add_library(${target} MODULE ${source})
  target_link_libraries(${target} PRIVATE caper::afu caper_tree)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} SUFFIX .afu LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

# Installs a module from the directory of built-in ones, with its line for `caper list`.
function(caper_ship_builtin name about)
  set(stem ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/afu/${name})
  file(CONFIGURE OUTPUT ${stem}.txt CONTENT "${about}\n")
  install(FILES ${stem}.afu ${stem}.txt DESTINATION ${CAPER_LIB_DIR}/afu)
endfunction()
