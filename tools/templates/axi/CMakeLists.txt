cmake_minimum_required(VERSION 3.22)
project(@NAME@ CXX)

find_package(caper REQUIRED)

caper_add_afu(afu SOURCES kernel.sv control.sv kernel.toml OUTPUT @NAME@.afu)
add_compile_definitions(AFU_MODULE="$<TARGET_PROPERTY:afu,CAPER_AFU_FILE>")

add_executable(host host.cpp)
target_link_libraries(host PRIVATE caper::caper)
add_dependencies(host afu)

enable_testing()
add_test(NAME host COMMAND host)

find_package(GTest)
if(GTest_FOUND)
  add_executable(kernel_test kernel_test.cpp)
  target_link_libraries(kernel_test PRIVATE caper::caper GTest::gtest_main)
  add_dependencies(kernel_test afu)
  add_test(NAME kernel_test COMMAND kernel_test)
else()
  message(WARNING "kernel_test.cpp is left out: it needs GoogleTest (on Debian, libgtest-dev)")
endif()
