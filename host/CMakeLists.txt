add_library(caper_runtime STATIC
  runtime/card.cpp
  runtime/cards.cpp
  runtime/context.cpp
  runtime/error.cpp
  runtime/events.cpp
  runtime/guard.cpp
  runtime/idle_governor.cpp
  runtime/mailbox.cpp
  runtime/module_loader.cpp
  runtime/own_memory.cpp
  runtime/reporter.cpp
  runtime/run_block.cpp
  runtime/signal_chain.cpp
  runtime/simulation.cpp
  runtime/threads.cpp)
target_include_directories(caper_runtime PUBLIC .)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # The 16-byte compare-and-swap.
  target_compile_options(caper_runtime PRIVATE -mcx16)
endif()
set_target_properties(caper_runtime PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(caper_runtime PUBLIC CAPER_VERSION="${PROJECT_VERSION}")
target_link_libraries(caper_runtime
  PUBLIC caper_psl Threads::Threads
  PRIVATE Boost::headers ${CMAKE_DL_LIBS})

add_library(cxl SHARED
  libcxl/attach.cpp
  libcxl/attributes.cpp
  libcxl/boundary.cpp
  libcxl/enumerate.cpp
  libcxl/events.cpp
  libcxl/handles.cpp
  libcxl/interpose.cpp
  libcxl/mmio.cpp
  libcxl/open.cpp
  libcxl/pslse_versions.cpp)
add_library(caper::cxl ALIAS cxl)
target_link_libraries(cxl PRIVATE caper_runtime)
# Users see the copies that get installed, and so nothing private.
target_include_directories(cxl
  PRIVATE libcxl/include
  INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/${CAPER_CXL_INCLUDE_DIR}>
            $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR}>
            $<INSTALL_INTERFACE:${CAPER_CXL_INCLUDE_DIR}>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Never unloaded, because its threads and handlers outlive any dlclose.
target_link_options(cxl PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libcxl/libcxl.map
  LINKER:-z,nodelete LINKER:-z,now LINKER:-Bsymbolic-functions)
# A private directory, since Debian ships an unrelated libcxl.so.1.
set_target_properties(cxl PROPERTIES
  SOVERSION 1
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libcxl/libcxl.map
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR})
install(TARGETS cxl EXPORT caper LIBRARY DESTINATION ${CAPER_LIB_DIR})
caper_ship(${CAPER_CXL_INCLUDE_DIR} libcxl/include/libcxl.h)
caper_ship(${CAPER_CXL_INCLUDE_DIR}/misc libcxl/include/misc/cxl.h)

set_source_files_properties(runtime/guard.cpp runtime/signal_chain.cpp libcxl/interpose.cpp
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
