pkg_check_modules(toml REQUIRED IMPORTED_TARGET GLOBAL tomlplusplus>=3.0)

caper_add_folder(base USES fmt::fmt Threads::Threads OPTIMISE 2)
target_compile_definitions(host_base PUBLIC CAPER_VERSION="${PROJECT_VERSION}")
caper_add_folder(profile USES host_base psl_model_card PkgConfig::toml OPTIMISE 0)
caper_add_folder(instrument USES host_base psl_model_card)
target_include_directories(host_instrument SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})

caper_add_folder(memory USES host_base psl_model_card ${CMAKE_DL_LIBS})
set_source_files_properties(memory/guard.cpp memory/signal_chain.cpp
  PROPERTIES COMPILE_OPTIONS "${CAPER_UNSANITIZED}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # The 16-byte compare-and-swap.
  target_compile_options(host_memory PRIVATE -mcx16)
endif()
caper_add_folder(memory/target USES host_memory OPTIMISE 2)

caper_add_folder(runtime USES host_memory host_instrument Boost::headers)
target_include_directories(host_runtime SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})

caper_add_folder(remote/wire USES host_runtime OPTIMISE 2)
caper_add_folder(remote/client USES host_remote_wire)
caper_add_folder(remote/server USES host_remote_wire OPTIMISE 2)
caper_hash_headers(wire remote/wire/wire.hpp remote/wire/ring.hpp memory/batched_memory.hpp
  runtime/request_source.hpp runtime/context_table.hpp ../psl_model/interface/descriptor.hpp
  ../psl_model/interface/axi.hpp ../psl_model/interface/parameters.hpp
  ../psl_model/interface/statistics.hpp)
target_compile_definitions(host_remote_wire PUBLIC CAPER_WIRE_VERSION="${PROJECT_VERSION}-${wire}")

add_subdirectory(api)
add_subdirectory(libs)
