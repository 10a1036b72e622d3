#pragma once

#include <caper/forest.hpp>

namespace onnx {
class NodeProto;
}  // namespace onnx

namespace caper::forest {

/// For a TreeEnsembleClassifier, TreeEnsembleRegressor or TreeEnsemble. Its features() is the
/// highest that it uses plus one, and rows may be wider. Throws ModelError.
Model model_from(const ::onnx::NodeProto& node);

}  // namespace caper::forest
