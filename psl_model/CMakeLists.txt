# The folders only hand their sources up to psl_model_card, which compiles the model as one
# translation unit, so that a cycle's work is inlined into one loop.
function(add_part folder)
  string(MAKE_C_IDENTIFIER psl_model/${folder} target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} INTERFACE)
  target_sources(${target} INTERFACE ${sources})
  target_link_libraries(${target} INTERFACE ${ARGN})
endfunction()

add_part(interface)
add_part(link psl_model_interface)
add_part(common psl_model_link)
add_part(coherence psl_model_common)
add_part(translation psl_model_common)
add_part(memory psl_model_coherence psl_model_translation)
add_part(protocol psl_model_memory)
caper_add_folder(card USES caper_module_interface fmt::fmt)
target_link_libraries(psl_model_card PRIVATE psl_model_protocol)

# A module is compiled against these, and only fits a runtime with the same ones.
set(module_headers axi chaos_kinds guard module port protocol random range)
list(TRANSFORM module_headers REPLACE "(.+)" "interface/\\1.hpp")
caper_ship(${CAPER_LIB_DIR}/kit/psl_model/interface ${module_headers})
caper_hash_headers(abi ${module_headers})
add_library(caper_module_interface INTERFACE)
target_link_libraries(caper_module_interface INTERFACE caper_tree)
target_compile_definitions(caper_module_interface
  INTERFACE CAPER_MODULE_ABI="${PROJECT_VERSION}-${abi}")
