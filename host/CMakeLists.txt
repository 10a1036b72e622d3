add_library(caper_runtime STATIC
  runtime/batched_memory.cpp
  runtime/call_stack.cpp
  runtime/card_chooser.cpp
  runtime/card_config.cpp
  runtime/cards.cpp
  runtime/context.cpp
  runtime/error.cpp
  runtime/events.cpp
  runtime/foreign_copy.cpp
  runtime/guard.cpp
  runtime/host_activity.cpp
  runtime/idle_governor.cpp
  runtime/local_card.cpp
  runtime/mailbox.cpp
  runtime/mapping_list.cpp
  runtime/module_loader.cpp
  runtime/own_memory.cpp
  runtime/reporter.cpp
  runtime/run_block.cpp
  runtime/seating.cpp
  runtime/signal_chain.cpp
  runtime/simulation.cpp
  runtime/threads.cpp
  runtime/watchdog.cpp
  served/agent.cpp
  served/link.cpp
  served/remote_card.cpp
  served/shared_segment.cpp
  served/socket.cpp
  served/visit.cpp
  served/wire.cpp
  watch/instruments.cpp
  watch/mapping_finder.cpp
  watch/recorder.cpp
  watch/spool_writer.cpp
  watch/state_sampler.cpp
  watch/surveyor.cpp
  watch/tape.cpp)
target_include_directories(caper_runtime PUBLIC .)
target_include_directories(caper_runtime SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
caper_use_public_headers(caper_runtime)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # The 16-byte compare-and-swap.
  target_compile_options(caper_runtime PRIVATE -mcx16)
endif()
set_target_properties(caper_runtime PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
caper_hash_headers(wire served/wire.hpp served/ring.hpp runtime/batched_memory.hpp runtime/inbox.hpp
  runtime/seating.hpp ../psl_model/psl/descriptor.hpp ../psl_model/psl/parameters.hpp
  ../psl_model/psl/statistics.hpp)
target_compile_definitions(caper_runtime PUBLIC
  CAPER_VERSION="${PROJECT_VERSION}" CAPER_WIRE_VERSION="${PROJECT_VERSION}-${wire}")
target_link_libraries(caper_runtime
  PUBLIC caper_psl Threads::Threads
  PRIVATE Boost::headers ${CMAKE_DL_LIBS})

# The two ways to run a card outside the program's process, for the `caper` command.
add_library(caper_server STATIC
  server/client_events.cpp
  server/client_line.cpp
  server/client_memory.cpp
  server/listener.cpp
  server/served_card.cpp
  server/server.cpp
  server/session.cpp
  server/switchboard.cpp
  target/memory_map.cpp
  target/stopper.cpp
  target/swapper.cpp
  target/target_memory.cpp
  target/target_process.cpp)
target_link_libraries(caper_server PUBLIC caper_runtime)
set_target_properties(caper_server PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
caper_build_quickly(caper_server 2)

# Reads profiles and other files of the user's, for the library and for the `caper` command.
pkg_check_modules(toml REQUIRED IMPORTED_TARGET GLOBAL tomlplusplus>=3.0)
add_library(caper_support STATIC
  profile/builtin.cpp
  profile/key_names.cpp
  profile/keys.cpp
  profile/profile.cpp
  profile/values.cpp
  support/files.cpp)
target_link_libraries(caper_support PUBLIC caper_runtime PkgConfig::toml)
caper_build_quickly(caper_support 0)

# Both interfaces are one library, so that a process has one runtime and one signal chain.
add_library(caper_library SHARED
  api/attachment.cpp
  api/card.cpp
  api/queue.cpp
  api/ring.cpp
  api/statistics.cpp
  api/test_bench.cpp
  libcxl/attach.cpp
  libcxl/attributes.cpp
  libcxl/boundary.cpp
  libcxl/enumerate.cpp
  libcxl/events.cpp
  libcxl/handles.cpp
  libcxl/mmio.cpp
  libcxl/open.cpp
  libcxl/pslse_versions.cpp
  runtime/interpose.cpp)
add_library(caper::caper ALIAS caper_library)
caper_use_public_headers(caper_library)
target_include_directories(caper_library PRIVATE libcxl/include)
target_link_libraries(caper_library PRIVATE caper_support)
# Never unloaded, because its threads and handlers outlive any dlclose.
target_link_options(caper_library PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-z,nodelete LINKER:-z,now LINKER:-Bsymbolic-functions)
set(library_directory ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR})
set_target_properties(caper_library PROPERTIES
  OUTPUT_NAME caper
  EXPORT_NAME caper
  SOVERSION 1
  UNITY_BUILD_BATCH_SIZE 0
  INTERFACE_COMPILE_FEATURES cxx_std_20
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LIBRARY_OUTPUT_DIRECTORY ${library_directory})
file(GLOB api_headers CONFIGURE_DEPENDS api/include/caper/*.hpp)
caper_ship(${CMAKE_INSTALL_INCLUDEDIR}/caper ${api_headers})

add_library(cxl INTERFACE)
add_library(caper::cxl ALIAS cxl)
target_link_libraries(cxl INTERFACE $<LINK_ONLY:caper_library>)
target_include_directories(cxl INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/${CAPER_CXL_INCLUDE_DIR}>
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR}>
  $<INSTALL_INTERFACE:${CAPER_CXL_INCLUDE_DIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(TARGETS caper_library cxl EXPORT caper LIBRARY DESTINATION ${CAPER_LIB_DIR})
caper_ship(${CAPER_CXL_INCLUDE_DIR} libcxl/include/libcxl.h)
caper_ship(${CAPER_CXL_INCLUDE_DIR}/misc libcxl/include/misc/cxl.h)
# In a private directory, since Debian ships an unrelated libcxl.so.1.
file(MAKE_DIRECTORY ${library_directory})
foreach(name libcxl.so libcxl.so.1)
  file(CREATE_LINK libcaper.so.1 ${library_directory}/${name} SYMBOLIC)
  install(FILES ${library_directory}/${name} DESTINATION ${CAPER_LIB_DIR})
endforeach()

set_source_files_properties(runtime/guard.cpp runtime/signal_chain.cpp runtime/interpose.cpp
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

add_subdirectory(flash)
add_subdirectory(forest)
add_subdirectory(kv)
add_subdirectory(tensor)
add_subdirectory(graph)
add_subdirectory(onnx)
