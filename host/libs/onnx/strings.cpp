#include "host/libs/onnx/strings.hpp"

#include <unordered_map>

#include "host/libs/onnx/nodes.hpp"

namespace caper::onnx::detail {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

/// What an operator does with strings.
enum class StringUse : std::uint8_t { None, Moves, Compares };

StringUse string_use_of(const ::onnx::NodeProto& node) {
  static const std::set<std::string> kMoves{
      "Concat",   "Expand",    "Flatten",   "Gather", "GatherElements",
      "Identity", "Reshape",   "Slice",     "Split",  "Squeeze",
      "Tile",     "Transpose", "Unsqueeze", "Where",  "ai.onnx.ml.ArrayFeatureExtractor"};
  static const std::set<std::string> kCompares{"Equal", "Shape", "Size"};
  const std::string name = full_name(node);
  return kMoves.contains(name)      ? StringUse::Moves
         : kCompares.contains(name) ? StringUse::Compares
                                    : StringUse::None;
}

class StringNumberer {
 public:
  std::map<std::string, Labels> run(::onnx::GraphProto& graph) {
    // First, so that a classifier's indices are those of its classes.
    for (::onnx::NodeProto& node : *graph.mutable_node()) number_attributes(node);
    for (TensorProto& tensor : *graph.mutable_initializer()) {
      if (number_tensor(tensor)) tensors_.insert(tensor.name());
    }
    std::vector<std::string> ports;
    for (::onnx::ValueInfoProto& input : *graph.mutable_input()) {
      if (input.type().tensor_type().elem_type() != TensorProto::STRING) continue;
      tensors_.insert(input.name());
      ports.push_back(retyped(input));
    }
    if (tensors_.empty() && encoders_.empty()) return {};
    for (::onnx::NodeProto* node : in_order(*graph.mutable_node())) follow(*node);
    for (::onnx::ValueInfoProto& output : *graph.mutable_output()) {
      if (tensors_.contains(output.name())) ports.push_back(retyped(output));
    }
    std::map<std::string, Labels> labels;
    for (const std::string& port : ports) labels[port].names = strings_;
    return labels;
  }

 private:
  static const std::string& retyped(::onnx::ValueInfoProto& port) {
    port.mutable_type()->mutable_tensor_type()->set_elem_type(TensorProto::INT64);
    return port.name();
  }

  Index index_of(const std::string& text) {
    const auto [entry, is_new] = indices_.emplace(text, std::ssize(strings_));
    if (is_new) strings_.push_back(text);
    return entry->second;
  }

  bool number_tensor(TensorProto& tensor) {
    if (tensor.data_type() != TensorProto::STRING) return false;
    tensor.set_data_type(TensorProto::INT64);
    tensor.clear_int64_data();
    for (const std::string& text : tensor.string_data()) tensor.add_int64_data(index_of(text));
    return true;
  }

  /// Gives the part of its name before the type, if it was of strings.
  std::optional<std::string> number_attribute(AttributeProto& attribute,
                                              const std::string& operation) {
    std::string stem = attribute.name().substr(0, attribute.name().find('_'));
    if (attribute.has_t())
      return number_tensor(*attribute.mutable_t()) ? std::optional(stem) : std::nullopt;
    if (attribute.name() == stem + "_string") {
      attribute.set_name(stem + (operation == "Constant" ? "_int" : "_int64"));
      attribute.set_type(AttributeProto::INT);
      attribute.set_i(index_of(attribute.s()));
      return stem;
    }
    if (attribute.name() != stem + "_strings") return std::nullopt;
    const bool says_ints =
        operation == "Constant" || operation == "LinearClassifier" || operation == "SVMClassifier";
    attribute.set_name(stem + (says_ints ? "_ints" : "_int64s"));
    attribute.set_type(AttributeProto::INTS);
    for (const std::string& text : attribute.strings()) attribute.add_ints(index_of(text));
    return stem;
  }

  void number_attributes(::onnx::NodeProto& node) {
    const std::string& operation = node.op_type();
    if (node.domain() == kMachineLearning ? operation == "ZipMap" : full_name(node) != "Constant")
      return;
    std::set<std::string> stems;
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (const auto stem = number_attribute(attribute, operation)) stems.insert(*stem);
    }
    if (stems.contains("keys") || stems.contains("cats")) encoders_.insert(&node);
    const bool gives_strings =
        stems.contains("classlabels") || stems.contains("value") || stems.contains("values");
    if (gives_strings && !node.output().empty()) tensors_.insert(node.output(0));
    if (stems.contains("values") && !stems.contains("default")) {
      AttributeProto& otherwise = *node.add_attribute();
      otherwise.set_name("default_string");
      otherwise.set_s("_Unused");
      number_attribute(otherwise, operation);
    }
  }

  void follow(::onnx::NodeProto& node) {
    const auto is_string = [&](const std::string& name) { return tensors_.contains(name); };
    const bool takes_strings = std::ranges::any_of(node.input(), is_string) ||
                               std::ranges::any_of(captured_names(node), is_string);
    if (encoders_.contains(&node)) {
      if (!takes_strings)
        refuse("{} ({}): its categories are strings, but its input is not", layer_of(node),
               node.op_type());
      return;
    }
    if (!takes_strings) return;
    StringUse use = string_use_of(node);
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (full_name(node) != "Cast" || attribute.name() != "to" ||
          attribute.i() != TensorProto::STRING)
        continue;
      attribute.set_i(TensorProto::INT64);
      use = StringUse::Moves;
    }
    if (use == StringUse::None)
      refuse("{} ({}): it can't take strings", layer_of(node), node.op_type());
    if (use == StringUse::Moves) tensors_.insert(node.output().begin(), node.output().end());
  }

  std::vector<std::string> strings_;
  std::unordered_map<std::string, Index> indices_;
  std::set<std::string> tensors_;                ///< Those of strings.
  std::set<const ::onnx::NodeProto*> encoders_;  ///< Those that look strings up.
};

}  // namespace

std::map<std::string, Labels> number_strings(::onnx::GraphProto& graph) {
  return StringNumberer().run(graph);
}

}  // namespace caper::onnx::detail
