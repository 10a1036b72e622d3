#include "host/bindings/onnxruntime/claims.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "host/bindings/onnxruntime/fragment.hpp"

namespace caper::onnxruntime {
namespace {

using Nodes = std::vector<Ort::ConstNode>;

/// Caper's numbers would not be those of ONNX Runtime's generator.
bool is_random(const Ort::ConstNode& node) {
  const std::string name = node.GetOperatorType();
  return name.starts_with("Random") || name == "Bernoulli" || name == "Multinomial" ||
         (name.ends_with("Dropout") && node.GetInputs().size() > 2);
}

template <typename T>
T attribute_of(const Ort::ConstNode& node, const std::string& name) {
  T value{};
  for (const Ort::ConstOpAttr& each : node.GetAttributes()) {
    if (each.GetName() == name) Ort::ThrowOnError(each.GetValue(value));
  }
  return value;
}

bool is_dilated(const Ort::ConstNode& node) {
  std::vector<std::int64_t> steps;
  for (const Ort::ConstOpAttr& each : node.GetAttributes()) {
    if (each.GetName() == "dilations") Ort::ThrowOnError(each.GetValueArray(steps));
  }
  return std::ranges::any_of(steps, [](std::int64_t step) { return step != 1; });
}

bool has_whole_scales(const Ort::ConstNode& resize) {
  const std::vector<Ort::ConstValueInfo> inputs = resize.GetInputs();
  if (inputs.size() > 3 && inputs[3]) return true;
  Ort::ConstValue scales;
  if (inputs.size() < 3 || !inputs[2] || !inputs[2].IsConstantInitializer() ||
      !inputs[2].GetInitializer(scales).IsOK())
    return false;
  return std::ranges::all_of(borrow(scales).values<float>(),
                             [](float scale) { return scale == std::floor(scale); });
}

/// Caper follows ONNX's specification, so it would change what the program gets from these.
bool departs_from_onnx(const Ort::ConstNode& node) {
  const std::string name = node.GetOperatorType();
  if (name == "Attention") return node.GetOutputs().size() > 3;
  if (name == "DynamicQuantizeLSTM") return true;
  if (name.ends_with("Pool")) return is_dilated(node);
  return name == "Resize" &&
         attribute_of<std::string>(node, "coordinate_transformation_mode") == "align_corners" &&
         !has_whole_scales(node);
}

/// ONNX Runtime can't inline a function, such as SequenceMap, whose graph has claimed nodes.
bool is_inside_a_function(const Ort::ConstGraph& graph) {
  const Ort::ConstNode outer = graph.GetParentNode();
  const std::string name = outer ? outer.GetOperatorType() : "If";
  return name != "If" && name != "Loop" && name != "Scan";
}

/// Nothing, unless every size is known.
std::optional<std::vector<graph::Spec>> specs_of(const Fragment& fragment,
                                                 const graph::Graph& graph) {
  std::vector<graph::Spec> specs;
  for (std::size_t i = 0; i < fragment.inputs.size(); ++i) {
    const auto info = fragment.inputs[i].TypeInfo().GetTensorTypeAndShapeInfo();
    const std::vector<std::int64_t> shape = info.GetShape();
    const bool is_known = Ort::GetApi().TensorTypeAndShape_HasShape(info) &&
                          std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; });
    if (!is_known) return std::nullopt;
    specs.push_back({graph.inputs()[i].type, shape});
  }
  return specs;
}

/// It tries the node alone, so that the importer and the planner decide what is supported.
std::string why_not(const Ort::ConstGraph& graph, const Ort::ConstNode& node) try {
  if (!node.GetEpName().empty()) return "another provider has it";
  if (is_random(node)) return "it draws random numbers";
  if (departs_from_onnx(node)) return "ONNX Runtime has its own meaning for such a node";
  // Their outputs stand for strings and maps, and their trees run on another AFU.
  if (node.GetDomain() == "ai.onnx.ml") return "it is of ONNX-ML";
  const Fragment fragment(graph, {node}, node.GetOutputs());
  const graph::Graph imported = fragment.import(false);
  if (const auto specs = specs_of(fragment, imported)) static_cast<void>(imported.infer(*specs));
  return "";
} catch (const graph::InputError&) {
  // A shape depends on an input's elements.
  return "";
} catch (const std::exception& refusal) {
  return refusal.what();
}

/// Without such a node, a group would only move the host's work from one library to another.
bool may_use_the_card(const Ort::ConstNode& node) {
  static const std::set<std::string> kNoArithmetic{
      "Cast",     "Concat",  "ConstantOfShape", "Expand",    "Flatten", "Gather",
      "Identity", "Range",   "Reshape",         "Shape",     "Size",    "Slice",
      "Split",    "Squeeze", "Transpose",       "Unsqueeze", "Where"};
  const std::string name = node.GetOperatorType();
  const auto is_card_float = [](const Ort::ConstValueInfo& value) {
    return value && element_type(value).value_or(graph::Type::Bool) < graph::Type::Float64;
  };
  return name.starts_with("QLinear") || name.ends_with("Integer") ||
         (!kNoArithmetic.contains(name) && std::ranges::any_of(node.GetInputs(), is_card_float));
}

}  // namespace

std::vector<Nodes> claims_in(const Ort::ConstGraph& graph, const OrtLogger& logger) {
  if (is_inside_a_function(graph)) return {};
  // A node joins the first group that comes after all that it reads. `ready` has, for each value,
  // the first group that may read it, and the first that ONNX Runtime's own nodes must follow.
  struct Ready {
    std::size_t for_caper = 0;
    std::size_t for_others = 0;
  };
  std::map<std::string, Ready> ready;
  std::vector<Nodes> groups;
  std::size_t current = 0;
  for (const Ort::ConstNode& node : graph.GetNodes()) {
    Ready after;
    for (const auto& values : {node.GetInputs(), node.GetImplicitInputs()}) {
      for (const Ort::ConstValueInfo& value : values) {
        const Ready read = value ? ready[value.GetName()] : Ready();
        after = {std::max(after.for_caper, read.for_caper),
                 std::max(after.for_others, read.for_others)};
      }
    }
    if (const std::string why = why_not(graph, node); why.empty()) {
      current = std::max(current, after.for_caper);
      groups.resize(current + 1);
      groups[current].push_back(node);
      after = {current, current + 1};
    } else {
      log(logger, ORT_LOGGING_LEVEL_INFO,
          fmt::format("{} ({}) is left to ONNX Runtime: {}", node.GetName(), node.GetOperatorType(),
                      why));
      after.for_caper = after.for_others;
    }
    for (const Ort::ConstValueInfo& value : node.GetOutputs()) {
      if (value) ready[value.GetName()] = after;
    }
  }
  std::erase_if(groups,
                [](const Nodes& group) { return std::ranges::none_of(group, may_use_the_card); });
  return groups;
}

}  // namespace caper::onnxruntime
