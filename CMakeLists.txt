cmake_minimum_required(VERSION 3.22)
project(caper VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "A coherent accelerator attach framework")

option(CAPER_TESTS "Build the tests" ON)
option(CAPER_BENCHMARKS "Build the programs behind tools/bench" OFF)
option(CAPER_OPTIMISE_TESTS "Build the tests to run quickly, for the soak" OFF)
option(CAPER_WERROR "Treat warnings as errors" OFF)
set(CAPER_SANITIZE "" CACHE STRING "Sanitizers for the runtime and its tests, as for -fsanitize")
set(CAPER_AFUS_FROM "" CACHE PATH
  "Another build tree whose AFUs to use. Only the runtime and its tests are then built")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Layout.cmake)
include(cmake/CaperAddAfu.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)

add_subdirectory(psl_model)
add_subdirectory(host)
add_subdirectory(afu)
if(NOT CAPER_AFUS_FROM)
  add_subdirectory(tools)
  add_subdirectory(hdl)
  add_subdirectory(examples)
  add_subdirectory(examples/kv_server)
  caper_ship_command(caper-kv)
  include(cmake/Package.cmake)
endif()

if(CAPER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
