find_package(GTest REQUIRED)
include(GoogleTest)

if(CAPER_AFUS_FROM)
  set(afu_tree ${CAPER_AFUS_FROM})
else()
  set(afu_tree ${PROJECT_BINARY_DIR})
  caper_add_afu(probe SOURCES rtl/probe_afu.sv)
  caper_add_afu(buggy SOURCES rtl/buggy_afu.sv)
  caper_add_afu(small-tensor SOURCES ../hdl/tensor/tensor_afu.sv INCLUDE_DIRECTORIES ../hdl/tensor
    VERILATOR_FLAGS -GArraySize=4 -GScratchpadKib=64)
  caper_add_afu(legacy SOURCES rtl/legacy_afu.v VERILATOR_FLAGS -Wno-ASSIGNDLY)
endif()

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE . ../afu ../examples ../tools)
target_link_libraries(test_support INTERFACE GTest::gmock_main)
target_compile_definitions(test_support INTERFACE
  BUILTIN_AFUS="${afu_tree}/${CAPER_LIB_DIR}/afu"
  EXERCISER_AFU="${afu_tree}/hdl/exerciser.afu"
  SQUARE_AFU="${afu_tree}/examples/square-rtl.afu"
  HISTOGRAM_AFU="${afu_tree}/examples/histogram.afu"
  TEST_AFUS="${afu_tree}/tests")

# A suite is every *_test.cpp in its folder.
function(add_suite folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support ${ARGN})
  if(NOT CAPER_OPTIMISE_TESTS)
    caper_build_quickly(${folder}_tests 0)
  endif()
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 300)
endfunction()

# These have one thread.
if(NOT CAPER_SANITIZE STREQUAL thread)
  add_suite(psl_model caper_psl)
  add_suite(kit caper::afu caper_runtime Boost::headers)
endif()
# It visits millions of states.
set_source_files_properties(psl_model/exploration_test.cpp PROPERTIES COMPILE_OPTIONS -O2)
add_suite(host caper::cxl caper_runtime)

add_suite(api caper::caper caper::cxl)
caper_add_module(quirks cpp/quirks_afu.cpp ${CMAKE_CURRENT_BINARY_DIR}/quirks)
caper_add_module(directed_quirks cpp/directed_quirks_afu.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/directed_quirks)
add_suite(served caper::caper caper::cxl caper_server)
foreach(suite api_tests served_tests)
  target_compile_definitions(${suite} PRIVATE
    QUIRKS_AFU="$<TARGET_FILE:quirks>" DIRECTED_QUIRKS_AFU="$<TARGET_FILE:directed_quirks>")
endforeach()

add_suite(kv caper::kv fmt::fmt Boost::headers)
target_include_directories(kv_tests PRIVATE ../host)
target_compile_definitions(kv_tests PRIVATE KV_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/kv/fixtures")

add_suite(forest caper::forest onnx_proto fmt::fmt)
target_include_directories(forest_tests PRIVATE ../host)
target_compile_definitions(forest_tests PRIVATE
  FOREST_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/forest/fixtures")
add_dependencies(forest_tests memcopy-cpp)

add_suite(tensor caper::tensor tensor_kernels fmt::fmt)
target_include_directories(tensor_tests PRIVATE ../host)

add_suite(graph caper::graph)

add_library(plugin MODULE api/plugin.cpp)
target_link_libraries(plugin PRIVATE caper::caper)
add_executable(plugin_host api/plugin_host.c)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})
add_test(NAME Dlopen.APluginAttachesByItself COMMAND plugin_host $<TARGET_FILE:plugin>)

add_executable(dlopen_host host/dlopen_host.c)
target_include_directories(dlopen_host PRIVATE $<TARGET_PROPERTY:cxl,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(dlopen_host PRIVATE ${CMAKE_DL_LIBS})
add_test(NAME Dlopen.WorksWithoutASignalHandler COMMAND dlopen_host ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/libcxl.so.1)
set_tests_properties(Dlopen.WorksWithoutASignalHandler PROPERTIES
  ENVIRONMENT CAPER_AFU=${afu_tree}/${CAPER_LIB_DIR}/afu/memcopy-rtl.afu TIMEOUT 300)

if(CAPER_AFUS_FROM)
  return()
endif()

add_suite(afu caper_pins)
find_package(verilator REQUIRED)
add_library(tensor_arithmetic STATIC)
verilate(tensor_arithmetic PREFIX Vtensor_arithmetic TOP_MODULE tensor_arithmetic
  SOURCES ../hdl/tensor/tensor_arithmetic_pkg.sv ../hdl/tensor/tensor_element_pkg.sv
    ../hdl/tensor/tensor_cell.sv rtl/tensor_arithmetic.sv)
target_compile_options(tensor_arithmetic PRIVATE -w -O1)
set_target_properties(tensor_arithmetic PROPERTIES UNITY_BUILD OFF)
add_suite(hdl caper::cxl caper::tensor caper_runtime tensor_arithmetic)
target_include_directories(hdl_tests SYSTEM PRIVATE
  $<TARGET_PROPERTY:tensor_arithmetic,INTERFACE_INCLUDE_DIRECTORIES>)

add_executable(scenario tools/scenario.c)
target_include_directories(scenario PRIVATE .)
target_link_libraries(scenario PRIVATE caper::cxl Threads::Threads)
add_executable(contender tools/contender.c)
target_include_directories(contender PRIVATE ../afu)
target_link_libraries(contender PRIVATE caper::cxl)
add_executable(ring_host tools/ring_host.c)
target_link_libraries(ring_host PRIVATE caper::cxl)
add_executable(lender tools/lender.c)
caper_use_public_headers(lender)
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
add_library(foreign_module MODULE tools/foreign_module.c)
add_suite(tools caper_tool nlohmann_json::nlohmann_json)
target_compile_definitions(tools_tests PRIVATE
  CAPER_COMMAND="$<TARGET_FILE:caper>"
  CALIBRATE="$<TARGET_FILE:calibrate>"
  SCENARIO="$<TARGET_FILE:scenario>"
  CONTENDER="$<TARGET_FILE:contender>"
  RING_HOST="$<TARGET_FILE:ring_host>"
  LENDER="$<TARGET_FILE:lender>"
  PYTHON="${PYTHON}"
  FOREIGN_MODULE="$<TARGET_FILE:foreign_module>"
  LIBCXL="${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/libcxl.so.1"
  EXAMPLES="${PROJECT_BINARY_DIR}/examples"
  SOURCE_TREE="${PROJECT_SOURCE_DIR}")

file(GLOB server_tests CONFIGURE_DEPENDS kv_server/*_test.py)
foreach(file IN LISTS server_tests)
  cmake_path(GET file STEM name)
  add_test(NAME KvServer.${name} COMMAND ${PYTHON} -B ${file})
  set_tests_properties(KvServer.${name} PROPERTIES
    ENVIRONMENT CAPER_KV=$<TARGET_FILE:caper-kv> TIMEOUT 300)
endforeach()

file(GLOB python_tests CONFIGURE_DEPENDS python/*_test.py python/models/*_test.py)
foreach(file IN LISTS python_tests)
  cmake_path(GET file STEM name)
  if(file MATCHES "/python/models/[^/]*$")
    set(name Models.${name})
    set(command ${CMAKE_CURRENT_SOURCE_DIR}/python/models/offline ${PROJECT_BINARY_DIR})
  else()
    set(name Python.${name})
    set(command "")
  endif()
  add_test(NAME ${name} COMMAND ${command} ${Python_EXECUTABLE} -B -m pytest -q ${file})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;CAPER_BUILD=${PROJECT_BINARY_DIR}"
    SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()

add_test(NAME Install.WorksFromAMovedTree
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/install_test ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
set_tests_properties(Install.WorksFromAMovedTree PROPERTIES TIMEOUT 600)
