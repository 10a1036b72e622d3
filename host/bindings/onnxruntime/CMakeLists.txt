# The provider needs only ONNX Runtime's headers, which its wheel lacks and Debian 12 has no package of.
set(data_home $ENV{HOME}/.local/share)
if(NOT "$ENV{XDG_DATA_HOME}" STREQUAL "")
  set(data_home $ENV{XDG_DATA_HOME})
endif()
set(own_headers ${data_home}/caper/onnxruntime)

function(find_onnxruntime_headers)
  # This one came with version 1.24.
  find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_env_config_keys.h
    PATHS ${own_headers} $ENV{CONDA_PREFIX}/include
    PATH_SUFFIXES onnxruntime onnxruntime/core/session)
endfunction()

function(fetch_onnxruntime_headers installer)
  message(NOTICE "Fetching ONNX Runtime's headers with ${installer}, into ${own_headers}")
  set(scratch ${CMAKE_CURRENT_BINARY_DIR}/fetched)
  execute_process(TIMEOUT 600 OUTPUT_QUIET ERROR_QUIET RESULT_VARIABLE failed
    COMMAND ${installer} create -qy -p ${scratch} --override-channels -c conda-forge --no-deps
      "onnxruntime-cpp[version='>=1.24',build='*cpu*']")
  if(failed)
    # So that a machine with no network does not wait at every configuration.
    set(CAPER_FETCH_ONNXRUNTIME OFF CACHE BOOL "" FORCE)
  else()
    file(GLOB_RECURSE headers ${scratch}/include/onnxruntime_*.h)
    execute_process(COMMAND ${CMAKE_COMMAND} -E make_directory ${own_headers})
    execute_process(COMMAND ${CMAKE_COMMAND} -E copy ${headers} ${own_headers})
  endif()
  file(REMOVE_RECURSE ${scratch})
endfunction()

find_onnxruntime_headers()
if(NOT ONNXRUNTIME_INCLUDE_DIR AND CAPER_FETCH_ONNXRUNTIME)
  find_program(CAPER_CONDA NAMES micromamba mamba conda)
  if(CAPER_CONDA)
    fetch_onnxruntime_headers(${CAPER_CONDA})
    find_onnxruntime_headers()
  endif()
endif()
if(NOT ONNXRUNTIME_INCLUDE_DIR)
  message(WARNING "The provider for ONNX Runtime is left out: it needs the headers of version 1.24 "
    "or later. Put them in ${own_headers}, or name their folder with -DONNXRUNTIME_INCLUDE_DIR, or "
    "install micromamba and configure with -DCAPER_FETCH_ONNXRUNTIME=ON")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(caper_onnxruntime MODULE ${sources})
target_include_directories(caper_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(caper_onnxruntime PRIVATE
  ORT_API_MANUAL_INIT CAPER_VERSION="${PROJECT_VERSION}")
target_link_libraries(caper_onnxruntime PRIVATE caper_tree caper::onnx ${onnx_proto} fmt::fmt)
# Cards' threads and signal handlers may outlive the provider's registration.
target_link_options(caper_onnxruntime PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
caper_build_quickly(caper_onnxruntime 1)
set_target_properties(caper_onnxruntime PROPERTIES
  OUTPUT_NAME caper-onnxruntime
  UNITY_BUILD_BATCH_SIZE 0
  INSTALL_RPATH $ORIGIN
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR})
install(TARGETS caper_onnxruntime LIBRARY DESTINATION ${CAPER_LIB_DIR})
