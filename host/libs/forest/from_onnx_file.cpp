// An ONNX file that is one tree operator, with only such others as leave its scores alone.
#include <set>

#include "afu/forest/isa/layout.hpp"
#include "host/libs/forest/onnx_attributes.hpp"
#include "host/libs/forest/readers.hpp"

namespace caper::forest::detail {
namespace onnx_file {
namespace {

using ::onnx::GraphProto;
using ::onnx::NodeProto;
using ::onnx::TensorProto;

constexpr auto kUseTheImporter = "run the whole graph with caper::onnx or `caper infer`";

bool is_trees(const NodeProto& node) { return node.op_type().starts_with("TreeEnsemble"); }

bool is_real(std::int64_t type) {
  return type == TensorProto::FLOAT || type == TensorProto::DOUBLE;
}

[[noreturn]] void refuse_pipeline(const NodeProto& node) {
  refuse("it is a pipeline, with the operator {} beside its trees; {}", excerpt(node.op_type()),
         kUseTheImporter);
}

/// skl2onnx saves which branch a missing value takes only for scikit-learn's histogram models.
/// The others either refuse such values, or have learnt directions that the file lacks. Its
/// converter for XGBoost writes no hit rates.
bool has_lost_missing_values(const ::onnx::ModelProto& model, const NodeProto& trees) {
  const OnnxAttributes attributes(trees);
  const auto directions = attributes.integers("nodes_missing_value_tracks_true");
  return model.producer_name() == "skl2onnx" && !attributes.reals("nodes_hitrates").empty() &&
         std::ranges::count(directions, 0) == std::ssize(directions);
}

/// Follows the values of a graph through its nodes, which ONNX lists in the order of their use.
class GraphCheck {
 public:
  explicit GraphCheck(const GraphProto& graph) {
    for (const TensorProto& tensor : graph.initializer()) constants_[tensor.name()] = &tensor;
    for (const ::onnx::ValueInfoProto& input : graph.input()) {
      const auto& type = input.type().tensor_type();
      OnnxInput& found = inputs_[input.name()];
      found.rounds_to_float = type.elem_type() != TensorProto::DOUBLE;
      if (const auto& axes = type.shape().dim(); !axes.empty() && axes.rbegin()->dim_value() > 0) {
        found.features =
            bounded("the input's width", axes.rbegin()->dim_value(), 1, core::kMaxFeatures);
      }
    }
    for (const NodeProto& node : graph.node()) follow(node);
  }

  [[nodiscard]] const OnnxInput& input() const { return input_; }

 private:
  void follow(const NodeProto& node) {
    if (node.input().empty() || node.output().empty()) refuse_pipeline(node);
    const std::string &kind = node.op_type(), &from = node.input(0), &to = node.output(0);
    const std::int64_t type = OnnxAttributes(node)["to"].i();
    const bool keeps_values = kind == "Identity" || (kind == "Cast" && is_real(type));
    if (inputs_.contains(from) && is_trees(node)) {
      input_ = inputs_[from];
      if (node.output_size() > 1) labels_.insert(to);
      scores_.insert(*node.output().rbegin());
    } else if (inputs_.contains(from) && keeps_values) {
      inputs_[to] = inputs_[from];
      inputs_[to].rounds_to_float |= type == TensorProto::FLOAT;
    } else if (labels_.contains(from) && (keeps_values || kind == "Cast" || kind == "Reshape")) {
      labels_.insert(to);
    } else if (scores_.contains(from) &&
               (keeps_values || kind == "ZipMap" || kind == "Reshape" || scales_by_one(node))) {
      scores_.insert(to);
    } else {
      refuse_pipeline(node);
    }
  }

  [[nodiscard]] bool scales_by_one(const NodeProto& node) const {
    if ((node.op_type() != "Mul" && node.op_type() != "Div") || node.input_size() != 2)
      return false;
    const auto found = constants_.find(node.input(1));
    return found != constants_.end() && is_real(found->second->data_type()) &&
           values_of("a factor", *found->second) == std::vector{1.0};
  }

  std::map<std::string, const TensorProto*> constants_;
  std::map<std::string, OnnxInput> inputs_;
  std::set<std::string> labels_;
  std::set<std::string> scores_;
  OnnxInput input_;
};

}  // namespace
}  // namespace onnx_file

Model read_onnx(std::string_view bytes) {
  using namespace onnx_file;
  ::onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !model.has_graph()) {
    // Writers put the IR version first.
    if (bytes.starts_with('\x08')) refuse("it is ONNX that is cut short or damaged");
    refuse("it is not XGBoost's JSON, LightGBM's text or ONNX");
  }
  const auto& nodes = model.graph().node();
  if (const auto count = std::ranges::count_if(nodes, is_trees); count != 1) {
    refuse("it has {} tree operators rather than one; {}", count, kUseTheImporter);
  }
  const NodeProto& trees = *std::ranges::find_if(nodes, is_trees);
  OnnxInput input = GraphCheck(model.graph()).input();
  input.takes_missing_values = !has_lost_missing_values(model, trees);
  return read_onnx_node(trees, input);
}

}  // namespace caper::forest::detail
