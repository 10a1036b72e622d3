find_path(XRT_INCLUDE_DIR xrt/xrt_kernel.h PATH_SUFFIXES xrt HINTS $ENV{XILINX_XRT}/include)
pkg_check_modules(uuid QUIET uuid)
if(XRT_INCLUDE_DIR)
  file(STRINGS ${XRT_INCLUDE_DIR}/version.h version REGEX "define XRT_VERSION_CODE")
endif()
# The library defines the members that this release's headers declare.
if(NOT (uuid_FOUND AND version MATCHES "XRT_VERSION\\(2, 13\\)"))
  message(STATUS "The XRT library is left out: it needs the headers of XRT 2.13 (libxrt-dev, uuid-dev)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Static, for the reason that caper_add_library gives.
add_library(caper_xrt STATIC ${sources})
add_library(caper::xrt ALIAS caper_xrt)
target_include_directories(caper_xrt PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(caper_xrt SYSTEM PUBLIC ${XRT_INCLUDE_DIR})
target_link_libraries(caper_xrt PUBLIC uuid PRIVATE caper::caper
  $<BUILD_INTERFACE:fmt::fmt-header-only> $<BUILD_INTERFACE:Boost::headers>)
caper_build_quickly(caper_xrt 1)
set_target_properties(caper_xrt PROPERTIES
  OUTPUT_NAME caper-xrt
  EXPORT_NAME xrt
  CXX_VISIBILITY_PRESET default
  UNITY_BUILD_BATCH_SIZE 0
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR})
install(TARGETS caper_xrt EXPORT caper ARCHIVE DESTINATION ${CAPER_LIB_DIR})

# The same under the name of Xilinx's library, in a folder that `caper run` puts first.
add_library(caper_xrt_coreutil SHARED $<TARGET_OBJECTS:caper_xrt>)
target_link_libraries(caper_xrt_coreutil PRIVATE caper::caper uuid)
target_link_options(caper_xrt_coreutil PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(caper_xrt_coreutil PROPERTIES
  OUTPUT_NAME xrt_coreutil
  SOVERSION 2
  LINKER_LANGUAGE CXX
  INSTALL_RPATH $ORIGIN/..
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/xrt)
install(TARGETS caper_xrt_coreutil LIBRARY DESTINATION ${CAPER_LIB_DIR}/xrt NAMELINK_SKIP)
