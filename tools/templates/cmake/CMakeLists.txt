cmake_minimum_required(VERSION 3.22)
project(@NAME@ CXX)

find_package(caper REQUIRED)

caper_add_afu(afu SOURCES @AFU_SOURCES@ OUTPUT @NAME@.afu)
add_compile_definitions(AFU_MODULE="$<TARGET_PROPERTY:afu,CAPER_AFU_FILE>")

add_executable(host host.cpp)
target_link_libraries(host PRIVATE caper::caper)
add_dependencies(host afu)

enable_testing()
add_test(NAME host COMMAND host)

find_package(GTest)
if(GTest_FOUND)
  add_executable(@TEST@ @TEST@.cpp)
  target_link_libraries(@TEST@ PRIVATE caper::caper GTest::gtest_main)
  add_dependencies(@TEST@ afu)
  add_test(NAME @TEST@ COMMAND @TEST@)
else()
  message(WARNING "@TEST@.cpp is left out: it needs GoogleTest (on Debian, libgtest-dev)")
endif()
