caper_add_folder(skipping OPTIMISE 1 USES tools_lib_system)
caper_add_folder(. SUBFOLDERS axi cpp verilog verilator vhdl OPTIMISE 1
  USES tools_lib_build_skipping host_runtime PkgConfig::xxhash PkgConfig::toml)
if(CAPER_SANITIZE)
  target_compile_definitions(tools_lib_build PRIVATE CAPER_SANITIZE="${CAPER_SANITIZE}")
endif()
# These change seldom, and take as long to compile as all the rest.
set_source_files_properties(axi/choices_file.cpp axi/kernel_files.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The kit is part of every cached module's key, and with this, so is the code that builds one.
file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
caper_hash_headers(builder_hash ${sources})
file(CONFIGURE OUTPUT builder-hash.txt CONTENT "${builder_hash}\n")
caper_ship(${CAPER_LIB_DIR}/kit ${CMAKE_CURRENT_BINARY_DIR}/builder-hash.txt)
