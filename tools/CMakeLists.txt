find_package(cxxopts 3.1 REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd>=1.4)
find_package(verilator REQUIRED)
if(verilator_VERSION VERSION_LESS 5.006)
  message(FATAL_ERROR "Caper needs Verilator 5.006 or later, not ${verilator_VERSION}")
endif()

add_library(caper_tool STATIC)
# A translation unit for each folder.
foreach(folder attach build cli collect new replay report run serve sweep system)
  file(GLOB sources CONFIGURE_DEPENDS caper/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  target_sources(caper_tool PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
target_include_directories(caper_tool PUBLIC caper)
target_link_libraries(caper_tool
  PUBLIC caper_server caper_support
  PRIVATE cxxopts::cxxopts nlohmann_json::nlohmann_json PkgConfig::libdw PkgConfig::xxhash
    PkgConfig::zstd)
file(RELATIVE_PATH bin_to_lib /${CMAKE_INSTALL_BINDIR} /${CAPER_LIB_DIR})
file(RELATIVE_PATH bin_to_include /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_INCLUDEDIR})
file(RELATIVE_PATH bin_to_data /${CMAKE_INSTALL_BINDIR} /${CAPER_DATA_DIR})
target_compile_definitions(caper_tool PUBLIC
  CAPER_BIN_TO_LIB="${bin_to_lib}" CAPER_BIN_TO_INCLUDE="${bin_to_include}"
  CAPER_BIN_TO_DATA="${bin_to_data}")
set_target_properties(caper_tool PROPERTIES UNITY_BUILD_MODE GROUP)
caper_build_quickly(caper_tool 1)

# The kit is part of every cached module's key, and with this, so is the code that builds one.
file(GLOB builder_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} caper/build/*.cpp)
caper_hash_headers(builder_hash ${builder_sources})
file(CONFIGURE OUTPUT builder-hash.txt CONTENT "${builder_hash}\n")
caper_ship(${CAPER_LIB_DIR}/kit ${CMAKE_CURRENT_BINARY_DIR}/builder-hash.txt)

add_subdirectory(caper/report)

add_executable(caper caper/cli/main.cpp)
add_executable(caper::command ALIAS caper)
target_link_libraries(caper PRIVATE caper_tool)
set_target_properties(caper PROPERTIES
  EXPORT_NAME command
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
# `caper build` links it into modules.
add_dependencies(caper caper_afu)
install(TARGETS caper EXPORT caper)

# What `caper infer` runs.
file(GLOB infer_sources CONFIGURE_DEPENDS caper/infer/*.cpp)
add_executable(caper-infer ${infer_sources})
target_include_directories(caper-infer PRIVATE caper ../host)
target_link_libraries(caper-infer PRIVATE caper::onnx fmt::fmt-header-only nlohmann_json::nlohmann_json)
set_target_properties(caper-infer PROPERTIES
  INSTALL_RPATH $ORIGIN
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CAPER_LIB_DIR})
caper_build_quickly(caper-infer 1)
install(TARGETS caper-infer DESTINATION ${CAPER_LIB_DIR})

foreach(kind common cpp rtl)
  file(GLOB templates CONFIGURE_DEPENDS caper/new/templates/${kind}/*)
  caper_ship(${CAPER_DATA_DIR}/templates/${kind} ${templates})
endforeach()

if(CAPER_TESTS OR CAPER_BENCHMARKS)
  add_subdirectory(calibration)
  add_subdirectory(study)
endif()
if(CAPER_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
