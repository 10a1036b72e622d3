# Also a project of its own: copy this folder anywhere and build it against an installed Caper.
cmake_minimum_required(VERSION 3.22)
project(caper_examples C CXX)

if(NOT TARGET caper::cxl)
  find_package(caper REQUIRED)
endif()

foreach(example memcopy walk square vhdl_copy dma_copy)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE caper::cxl)
endforeach()

caper_add_afu(square-rtl SOURCES square_afu.sv)

foreach(example histogram neighbours tree_search)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE caper::caper)
endforeach()

add_executable(phone_book phone_book.cpp)
target_link_libraries(phone_book PRIVATE caper::kv)

add_executable(recommend recommend.cpp)
target_link_libraries(recommend PRIVATE caper::tensor)

add_executable(transformer_layer transformer_layer.cpp)
target_link_libraries(transformer_layer PRIVATE caper::graph)

add_executable(zdnn_dense zdnn_dense.c)
target_link_libraries(zdnn_dense PRIVATE caper::zdnn)

add_executable(score_trees score_trees.cpp)
target_link_libraries(score_trees PRIVATE caper::forest)

add_executable(sentence_search sentence_search.cpp)
target_link_libraries(sentence_search PRIVATE caper::onnx)

caper_add_afu(histogram-afu SOURCES histogram_afu.cpp OUTPUT histogram.afu)
target_compile_definitions(histogram
  PRIVATE HISTOGRAM_AFU="$<TARGET_PROPERTY:histogram-afu,CAPER_AFU_FILE>")

caper_add_afu(embedding-bags SOURCES embedding_bags_afu.cpp)
caper_add_afu(embedding-bags-rtl SOURCES embedding_bags_afu.sv)
add_executable(embedding_bags embedding_bags.cpp)
add_dependencies(embedding_bags embedding-bags)
target_link_libraries(embedding_bags PRIVATE caper::caper)
# The CPU's sums are a baseline, so they are optimised in any type of build.
target_compile_options(embedding_bags PRIVATE -O3)
target_compile_definitions(embedding_bags
  PRIVATE EMBEDDING_BAGS_AFU="$<TARGET_PROPERTY:embedding-bags,CAPER_AFU_FILE>")
