caper_add_library(forest
  draft.cpp
  from_lightgbm.cpp
  from_onnx.cpp
  from_onnx_file.cpp
  from_xgboost.cpp
  link.cpp
  model.cpp
  packer.cpp
  scorer.cpp)
target_link_libraries(caper_forest PRIVATE onnx_proto $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
caper_build_quickly(caper_forest 1)
