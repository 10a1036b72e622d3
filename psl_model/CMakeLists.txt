add_library(caper_psl STATIC
  psl/address_space.cpp
  psl/buffers.cpp
  psl/cache.cpp
  psl/capp.cpp
  psl/checker.cpp
  psl/commands.cpp
  psl/context.cpp
  psl/control.cpp
  psl/critical_section.cpp
  psl/descriptor.cpp
  psl/fast_path.cpp
  psl/memory_path.cpp
  psl/negotiation.cpp
  psl/page_map.cpp
  psl/pipeline.cpp
  psl/psl.cpp
  psl/range_timer.cpp
  psl/sequence_checker.cpp
  psl/translator.cpp)
target_include_directories(caper_psl PUBLIC .)
target_link_libraries(caper_psl PUBLIC fmt::fmt)
# One translation unit, so that a cycle's work is inlined into one loop.
set_target_properties(caper_psl PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# A module is compiled against these, and only fits a runtime with the same ones.
set(module_headers
  psl/chaos_kinds.hpp psl/guard.hpp psl/module.hpp psl/port.hpp psl/protocol.hpp psl/random.hpp
  psl/range.hpp)
caper_ship(${CAPER_LIB_DIR}/kit/psl ${module_headers})
caper_hash_headers(abi ${module_headers})
add_library(caper_module_interface INTERFACE)
target_include_directories(caper_module_interface INTERFACE .)
target_compile_definitions(caper_module_interface
  INTERFACE CAPER_MODULE_ABI="${PROJECT_VERSION}-${abi}")
target_link_libraries(caper_psl INTERFACE caper_module_interface)
