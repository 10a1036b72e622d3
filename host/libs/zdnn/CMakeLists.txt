file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Shared, so that -lzdnn is all that a C program needs. The card reads only the library's own arrays,
# so it does not matter that libcaper may come too late to guard its accesses.
add_library(caper_zdnn SHARED ${sources})
add_library(caper::zdnn ALIAS caper_zdnn)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/caper/zdnn)
target_include_directories(caper_zdnn PRIVATE ${PROJECT_SOURCE_DIR}
  PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/${headers}> $<INSTALL_INTERFACE:${headers}>)
target_link_libraries(caper_zdnn PRIVATE caper::tensor fmt::fmt-header-only)
target_link_options(caper_zdnn PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
caper_build_quickly(caper_zdnn 2)
set_target_properties(caper_zdnn PROPERTIES
  OUTPUT_NAME zdnn
  EXPORT_NAME zdnn
  SOVERSION 0
  UNITY_BUILD_BATCH_SIZE 0
  INSTALL_RPATH $ORIGIN
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR})
install(TARGETS caper_zdnn EXPORT caper LIBRARY DESTINATION ${CAPER_LIB_DIR})
caper_ship(${headers} include/zdnn.h)
