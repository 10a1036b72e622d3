caper_add_library(onnx attributes.cpp importer.cpp machine_learning.cpp onnx.cpp opsets.cpp tensors.cpp)
target_link_libraries(caper_onnx PUBLIC caper::graph PRIVATE caper::forest onnx_proto)
caper_build_quickly(caper_onnx 1)
