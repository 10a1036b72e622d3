find_package(cxxopts 3.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus>=3.0)
find_package(verilator REQUIRED)
if(verilator_VERSION VERSION_LESS 5.006)
  message(FATAL_ERROR "Caper needs Verilator 5.006 or later, not ${verilator_VERSION}")
endif()

add_library(caper_tool STATIC
  caper/build/builder.cpp
  caper/build/cache.cpp
  caper/build/compiler.cpp
  caper/build/design.cpp
  caper/build/diagnostics.cpp
  caper/build/initial_state.cpp
  caper/build/list_words.cpp
  caper/build/outline.cpp
  caper/build/ports.cpp
  caper/build/sources.cpp
  caper/build/verilator.cpp
  caper/cli/arguments.cpp
  caper/cli/inspect.cpp
  caper/profile/builtin.cpp
  caper/profile/keys.cpp
  caper/profile/profile.cpp
  caper/profile/values.cpp
  caper/run/report.cpp
  caper/run/run.cpp
  caper/run/statistics_file.cpp
  caper/run/supervisor.cpp
  caper/system/commands.cpp
  caper/system/files.cpp)
target_include_directories(caper_tool PUBLIC caper)
target_link_libraries(caper_tool
  PUBLIC caper_runtime
  PRIVATE cxxopts::cxxopts nlohmann_json::nlohmann_json PkgConfig::toml PkgConfig::xxhash)
file(RELATIVE_PATH bin_to_lib /${CMAKE_INSTALL_BINDIR} /${CAPER_LIB_DIR})
file(RELATIVE_PATH bin_to_hdl /${CMAKE_INSTALL_BINDIR} /${CAPER_HDL_DIR})
target_compile_definitions(caper_tool PUBLIC
  CAPER_BIN_TO_LIB="${bin_to_lib}" CAPER_BIN_TO_HDL="${bin_to_hdl}")
caper_build_quickly(caper_tool 1)

add_executable(caper caper/cli/main.cpp)
add_executable(caper::command ALIAS caper)
target_link_libraries(caper PRIVATE caper_tool)
set_target_properties(caper PROPERTIES
  EXPORT_NAME command
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
install(TARGETS caper EXPORT caper)

if(CAPER_TESTS OR CAPER_BENCHMARKS)
  add_subdirectory(calibration)
endif()
if(CAPER_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
