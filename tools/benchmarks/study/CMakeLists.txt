# Coherent attach beside DMA: docs/results/study.md. The Python package here runs this program.
add_executable(study_measure
  measure/bulk_copy.cpp measure/gather.cpp measure/kv_batch.cpp measure/main.cpp measure/ways.cpp)
target_link_libraries(study_measure PRIVATE caper_tree caper::kv caper::tensor fmt::fmt)
add_dependencies(study_measure memcopy-cpp kv-cpp tensor-cpp)
# The host's loops are what is measured.
target_compile_options(study_measure PRIVATE -O3)
