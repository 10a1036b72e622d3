// A reader for each format of file. Bad input is refused.
#pragma once

#include <caper/forest.hpp>
#include <string_view>

#include "host/libs/forest/from_onnx.hpp"

namespace caper::forest::detail {

Model read_xgboost(std::string_view text);
Model read_lightgbm(std::string_view text);
Model read_onnx(std::string_view bytes);
Model read_pmml(std::string_view bytes);
/// From a JSON list of lists. It gives none if the text is anything else.
std::vector<std::vector<Category>> categories_in_json(std::string_view text);

/// What a graph says of the input of its trees.
struct OnnxInput {
  std::optional<std::uint32_t> features{};
  bool rounds_to_float = false;
  bool takes_missing_values = true;
};

Model read_onnx_node(const ::onnx::NodeProto& node, const OnnxInput& input);

}  // namespace caper::forest::detail
