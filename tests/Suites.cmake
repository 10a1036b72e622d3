# The tests of a folder of the source tree lie in the folder of the same name here, and have that
# name as their ctest label. The target tests_host_libs builds what those under host/libs need.
find_package(GTest REQUIRED)
include(GoogleTest)

# tests_need(FOLDER TARGET...)
function(tests_need folder)
  while(folder)
    string(MAKE_C_IDENTIFIER tests/${folder} target)
    if(NOT TARGET ${target})
      add_custom_target(${target})
    endif()
    if(ARGN)
      add_dependencies(${target} ${ARGN})
    endif()
    cmake_path(GET folder PARENT_PATH folder)
  endwhile()
endfunction()

add_library(test_support INTERFACE)
target_link_libraries(test_support INTERFACE caper_tree GTest::gmock_main)
target_compile_definitions(test_support INTERFACE
  BUILTIN_AFUS="${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/afu"
  EXERCISER_AFU="${PROJECT_BINARY_DIR}/hdl/exerciser.afu"
  SQUARE_AFU="${PROJECT_BINARY_DIR}/examples/square-rtl.afu"
  HISTOGRAM_AFU="${PROJECT_BINARY_DIR}/examples/histogram.afu"
  TEST_AFUS="${PROJECT_BINARY_DIR}/tests")
if(CAPER_OPTIMISE_TESTS)
  set(timeout 3600)
else()
  set(timeout 300)
  target_compile_options(test_support INTERFACE -O0)
endif()

# A program, so that its precompiled header has the flags of the suites.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_executable(test_headers ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_headers PRIVATE test_support)
target_precompile_headers(test_headers PRIVATE <gmock/gmock.h> <chrono> <filesystem> <fstream>
  <future> <random> <ranges> <span> <thread>)

# add_suite(FOLDER LIBRARY... [NEEDS TARGET...]) makes a program of every *_test.cpp in FOLDER.
# For host/libs/kv it is host_libs_kv_tests. NEEDS are the AFUs and programs that its tests run.
function(add_suite folder)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" NEEDS)
  string(MAKE_C_IDENTIFIER ${folder}/tests target)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*_test.cpp)
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE test_support ${suite_UNPARSED_ARGUMENTS})
  target_precompile_headers(${target} REUSE_FROM test_headers)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT ${timeout} LABELS ${folder})
  tests_need(${folder} ${target} ${suite_NEEDS})
endfunction()
