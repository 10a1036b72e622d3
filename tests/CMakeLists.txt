include(Suites.cmake)

caper_add_afu(probe SOURCES afus/probe_afu.sv)
caper_add_afu(buggy SOURCES afus/buggy_afu.sv)
caper_add_afu(axi-bugs SOURCES afus/axi_bugs_afu.sv)
caper_add_afu(small-tensor SOURCES ../hdl/tensor/tensor_afu.sv INCLUDE_DIRECTORIES ../hdl/tensor
  VERILATOR_FLAGS -GArraySize=4 -GScratchpadKib=64)
caper_add_afu(legacy SOURCES afus/legacy_afu.v VERILATOR_FLAGS -Wno-ASSIGNDLY)
set(template ../tools/templates/axi)
caper_add_afu(scale SOURCES ${template}/kernel.sv ${template}/control.sv ${template}/kernel.toml)
caper_add_afu(chain SOURCES afus/chain.sv afus/chain.toml)
caper_add_afu(pausing SOURCES afus/pausing_afu.sv)
caper_add_module(quirks afus/quirks_afu.cpp ${CMAKE_CURRENT_BINARY_DIR}/quirks)
caper_add_module(directed_quirks afus/directed_quirks_afu.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/directed_quirks)
caper_add_afu(add-rtl SOURCES afus/add_afu.sv afus/add_afu.toml)
caper_add_module(add-cpp afus/add_afu.cpp ${CMAKE_CURRENT_BINARY_DIR}/add)
caper_add_module(hasty afus/hasty_afu.cpp ${CMAKE_CURRENT_BINARY_DIR}/hasty)
set(small_afus quirks directed_quirks probe memcopy-cpp memcopy-rtl walk-cpp walk-rtl
  walk-directed-cpp walk-directed-rtl)

foreach(part link coherence translation memory protocol card)
  add_suite(psl_model/${part} psl_model_card)
endforeach()
# It visits millions of states.
set_source_files_properties(psl_model/coherence/exploration_test.cpp
  PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

add_suite(afu/kit caper::afu host_runtime Boost::headers)
add_suite(afu/rtl psl_model_card)
add_suite(afu/rtl/axi psl_model_card afu_rtl_axi)
add_suite(afu/rtl/capi2 psl_model_card afu_rtl_capi2)
add_suite(afu/rtl/skipping afu_rtl_skipping)
add_suite(afu/tensor caper::tensor afu_tensor_kernels)

add_suite(host/base host_base)
add_suite(host/memory caper::cxl host_runtime NEEDS ${small_afus} exerciser legacy chain)
add_suite(host/memory/target caper::caper host_memory_target)
add_executable(timed_host host/timeline/timed_host.cpp)
target_link_libraries(timed_host PRIVATE caper::caper caper::cxl)
caper_build_quickly(timed_host 1)
add_suite(host/timeline host_timeline NEEDS caper timed_host memcopy-cpp memcopy-rtl scale_host scale caper_python)
# Its instrumentation can't be combined with a sanitizer's.
if(NOT CAPER_SANITIZE)
  add_executable(exact_host host/exact/exact_host.cpp)
  add_executable(exact_atomics host/exact/exact_atomics.c)
  foreach(program exact_host exact_atomics)
    target_link_libraries(${program} PRIVATE caper::exact_host caper::cxl caper_tree)
    target_compile_options(${program} PRIVATE -O1 -g)
  endforeach()
  tests_need(host/exact exact_host exact_atomics caper quirks probe memcopy-cpp memcopy-rtl)
endif()
add_suite(host/runtime host_runtime)
add_suite(host/remote caper::caper caper::cxl host_remote_client host_remote_server
  NEEDS ${small_afus})
add_suite(host/api caper::caper caper::cxl NEEDS ${small_afus} tree-search-cpp histogram-afu
  scale chain)
add_suite(host/api/libcxl caper::cxl host_runtime NEEDS ${small_afus} exerciser legacy chain)
foreach(suite host_api_tests host_remote_tests)
  target_compile_definitions(${suite} PRIVATE
    QUIRKS_AFU="$<TARGET_FILE:quirks>" DIRECTED_QUIRKS_AFU="$<TARGET_FILE:directed_quirks>")
endforeach()

add_library(plugin MODULE host/api/plugin.cpp)
target_link_libraries(plugin PRIVATE caper::caper)
add_executable(plugin_host host/api/plugin_host.c)
add_test(NAME Dlopen.APluginAttachesByItself COMMAND plugin_host $<TARGET_FILE:plugin>)
add_executable(dlopen_host host/api/libcxl/dlopen_host.c)
target_compile_definitions(dlopen_host PRIVATE _GNU_SOURCE)
target_include_directories(dlopen_host PRIVATE $<TARGET_PROPERTY:cxl,INTERFACE_INCLUDE_DIRECTORIES>)
set(dlopen_run ${CMAKE_COMMAND} -E env CAPER_AFU=${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/afu/memcopy-rtl.afu
  $<TARGET_FILE:dlopen_host> ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR}/libcxl.so.1)
add_test(NAME Dlopen.SharesFaultsWithTheProgram COMMAND ${dlopen_run})
add_test(NAME Dlopen.DoesSoUnderDeepBinding COMMAND ${dlopen_run} deep)
foreach(host plugin_host dlopen_host)
  target_link_libraries(${host} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
set_tests_properties(Dlopen.APluginAttachesByItself Dlopen.SharesFaultsWithTheProgram
  Dlopen.DoesSoUnderDeepBinding PROPERTIES LABELS host/api TIMEOUT 300)
tests_need(host/api plugin plugin_host dlopen_host)

add_suite(host/libs/flash caper::kv fmt::fmt)
add_suite(host/libs/kv caper::kv fmt::fmt Boost::headers NEEDS kv-rtl memcopy-cpp)
add_suite(host/libs/forest caper::forest ${onnx_proto} fmt::fmt NEEDS memcopy-cpp)
add_suite(host/libs/tensor caper::tensor afu_tensor_kernels NEEDS tensor-rtl small-tensor memcopy-cpp)
add_suite(host/libs/graph caper::graph NEEDS tensor-rtl histogram-afu)
add_suite(host/libs/zdnn caper::zdnn NEEDS caper zdnn_dense)
add_test(NAME Zdnn.CaperRunCountsACProgramsWork COMMAND caper run -- $<TARGET_FILE:zdnn_dense>)
set_tests_properties(Zdnn.CaperRunCountsACProgramsWork PROPERTIES LABELS host/libs/zdnn TIMEOUT 300
  PASS_REGULAR_EXPRESSION "0.119 0.881.*card0 .tensor.")
if(TARGET caper_xrt)
  add_suite(host/libs/xrt caper::xrt NEEDS scale chain)
  find_library(XILINX_XRT_LIBRARY xrt_coreutil HINTS $ENV{XILINX_XRT}/lib REQUIRED)
  add_executable(xilinx_host host/libs/xrt/xilinx_host.cpp)
  target_include_directories(xilinx_host SYSTEM PRIVATE ${XRT_INCLUDE_DIR})
  target_link_libraries(xilinx_host PRIVATE ${XILINX_XRT_LIBRARY} uuid)
  add_test(NAME Xrt.AHostLinkedToXilinxsLibraryGetsOurs
    COMMAND caper run --afu $<TARGET_PROPERTY:scale,CAPER_AFU_FILE> -- $<TARGET_FILE:xilinx_host>)
  set_tests_properties(Xrt.AHostLinkedToXilinxsLibraryGetsOurs
    PROPERTIES LABELS host/libs/xrt TIMEOUT 300)
  tests_need(host/libs/xrt xilinx_host caper caper_xrt_coreutil)
endif()
foreach(library kv forest)
  target_compile_definitions(host_libs_${library}_tests PRIVATE
    FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/host/libs/${library}/fixtures")
endforeach()

add_library(tensor_arithmetic STATIC)
verilate(tensor_arithmetic PREFIX Vtensor_arithmetic TOP_MODULE tensor_arithmetic
  SOURCES ../hdl/tensor/tensor_arithmetic_pkg.sv ../hdl/tensor/tensor_element_pkg.sv
    ../hdl/tensor/tensor_cell.sv hdl/tensor_arithmetic.sv)
target_compile_options(tensor_arithmetic PRIVATE -w -O1)
set_target_properties(tensor_arithmetic PROPERTIES UNITY_BUILD OFF)
add_suite(hdl caper::cxl caper::tensor host_runtime tensor_arithmetic
  NEEDS memcopy-rtl walk-rtl exerciser square-rtl buggy axi-bugs probe legacy)
target_include_directories(hdl_tests SYSTEM PRIVATE
  $<TARGET_PROPERTY:tensor_arithmetic,INTERFACE_INCLUDE_DIRECTORIES>)

add_subdirectory(tools)

file(GLOB_RECURSE python_tests RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.py)
# tools/test-models runs these, as they download models.
list(FILTER python_tests EXCLUDE REGEX "^examples/models/")
set(python ${Python_EXECUTABLE})
if(CAPER_SANITIZE MATCHES address)
  # Python is not built with ASan, which has to be loaded first, and it frees little at its exit.
  set(python env LD_PRELOAD=libasan.so.8:libstdc++.so.6 ASAN_OPTIONS=detect_leaks=0 ${python})
endif()
foreach(file IN LISTS python_tests)
  cmake_path(GET file PARENT_PATH folder)
  set(interpreter ${python})
  # Debian has no ONNX Runtime or current ONNX. The scripts in tools/ and .ci/ make this environment, which has.
  if(file MATCHES "onnxruntime|backend_test" AND EXISTS ${PROJECT_BINARY_DIR}/venv/bin/python)
    set(interpreter ${PROJECT_BINARY_DIR}/venv/bin/python)
  endif()
  add_test(NAME ${file} COMMAND ${interpreter} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${file} PROPERTIES LABELS ${folder} SKIP_RETURN_CODE 77 TIMEOUT 900
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;CAPER_BUILD=${PROJECT_BINARY_DIR};OPENBLAS_NUM_THREADS=1")
endforeach()
tests_need(docs)
tests_need(examples caper caper_python embedding_bags embedding-bags-rtl memcopy neighbours ${small_afus})
tests_need(host/libs/onnx caper_python tensor-rtl)
tests_need(host/bindings/python caper_python caper tensor-rtl memcopy-cpp walk-cpp scale chain)
tests_need(host/bindings/onnxruntime caper caper_python)
if(TARGET caper_onnxruntime)
  tests_need(host/bindings/onnxruntime caper_onnxruntime onnxruntime_host)
endif()

add_test(NAME Install.WorksFromAMovedTree
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/install_test ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
set_tests_properties(Install.WorksFromAMovedTree PROPERTIES LABELS install TIMEOUT 600 COST 100)

# `caper build` compiles these, so clang-tidy would otherwise find no command for them.
if(TARGET bare_afu)
  file(GLOB sources CONFIGURE_DEPENDS ../afu/rtl/verilator/*.cpp)
  add_library(afu_rtl OBJECT EXCLUDE_FROM_ALL ${sources} afu/rtl/instantiation.cpp)
  target_link_libraries(afu_rtl PRIVATE caper_module_interface)
  target_compile_definitions(afu_rtl PRIVATE VM_TRACE_FST=1 VM_COVERAGE=1)
  target_include_directories(afu_rtl SYSTEM PRIVATE ${VERILATOR_ROOT}/include
    $<TARGET_PROPERTY:bare_afu,INTERFACE_INCLUDE_DIRECTORIES>)

  file(GLOB sources CONFIGURE_DEPENDS ../tools/templates/*/*.cpp ../examples/*_afu.cpp)
  add_library(users_sources OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(users_sources PRIVATE caper::afu)
  target_compile_definitions(users_sources PRIVATE AFU_MODULE="")
  target_include_directories(users_sources PRIVATE ../tools/templates/common)
  set_target_properties(afu_rtl users_sources PROPERTIES UNITY_BUILD OFF)
endif()
