caper_add_library(flash)
caper_build_quickly(caper_flash 1)

caper_add_library(kv)
target_link_libraries(caper_kv PUBLIC caper::flash PRIVATE $<BUILD_INTERFACE:Boost::headers>)
target_include_directories(caper_kv SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})

pkg_check_modules(pugixml REQUIRED pugixml>=1.11)
caper_add_library(forest)
target_include_directories(caper_forest SYSTEM PRIVATE ${pugixml_INCLUDE_DIRS})
target_link_libraries(caper_forest PRIVATE ${pugixml_LINK_LIBRARIES}
  ${onnx_proto} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
caper_build_quickly(caper_forest 1)

caper_add_library(tensor $<TARGET_OBJECTS:afu_tensor_isa>)
caper_build_quickly(caper_tensor 2)

# The host's products are the accelerator's own kernels.
caper_add_library(graph $<TARGET_OBJECTS:afu_tensor_kernels>
  $<TARGET_GENEX_EVAL:afu_tensor_kernels,$<TARGET_PROPERTY:afu_tensor_kernels,BUILDS>>)
find_package(Eigen3 REQUIRED CONFIG)
target_link_libraries(caper_graph PUBLIC caper::tensor PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
caper_build_quickly(caper_graph 2)
set_target_properties(caper_graph PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(folder graph graph/kernels graph/operators graph/plan)
  file(GLOB sources ${folder}/*.cpp)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endforeach()

caper_add_library(onnx)
target_link_libraries(caper_onnx PUBLIC caper::graph PRIVATE caper::forest ${onnx_library} ${onnx_proto})
caper_build_quickly(caper_onnx 1)

add_subdirectory(xrt)
add_subdirectory(zdnn)
