#include "host/libs/onnx/importer.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "host/libs/onnx/census.hpp"
#include "host/libs/onnx/strings.hpp"

namespace caper::onnx::detail {
namespace {

using graph::detail::GraphImpl;
using ::onnx::NodeProto;

/// Puts `what` before the cause of a refusal.
template <typename Work>
void with_prefix(const std::string& what, Work work) {
  try {
    work();
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& refusal) {
    refuse("{}: {}", what, refusal.what());
  }
}

graph::Port port_of(const ::onnx::ValueInfoProto& info) {
  if (!info.type().has_tensor_type())
    refuse("it is no tensor, and sequences, maps and optionals are not supported");
  const auto& tensor = info.type().tensor_type();
  graph::Port port{info.name(), graph::detail::type_numbered(tensor.elem_type())};
  if (!tensor.has_shape()) return port;
  std::vector<graph::Dimension>& shape = port.shape.emplace();
  for (const auto& dimension : tensor.shape().dim()) {
    shape.push_back(dimension.has_dim_value() && dimension.dim_value() >= 0
                        ? graph::Dimension(dimension.dim_value())
                        : graph::Dimension(dimension.dim_param()));
  }
  return port;
}

/// What all the graphs and functions of a model share.
struct Source {
  const TensorReader& reader;
  const LoadOptions& options;
  const ModelFunctions& functions;
};

// NOLINTBEGIN(misc-no-recursion): require_operators() has limited the depth.

/// Imports one scope of names: the model's graph, a body, or one call of a function.
class Importer {
 public:
  /// `prefix` comes before the names of its layers.
  Importer(const Source& source, graph::Graph& graph, Index opset, std::string prefix = "")
      : source_(source), graph_(graph), opset_(opset), prefix_(std::move(prefix)) {}

  void add_model(::onnx::GraphProto& proto, Model& model) {
    std::set<std::string> unknown = source_.options.fed;
    add_initialisers(proto);
    for (const ::onnx::ValueInfoProto& input : proto.input()) {
      with_prefix("the input " + input.name(), [&] {
        if (const auto found = values_.find(input.name()); found != values_.end()) {
          if (!constant_of(found->second)) return;
          model.initialisers.push_back(port_of(input));
          if (unknown.erase(input.name()) == 0) return;
          values_.erase(found);
        }
        define(input.name(), graph_.input(port_of(input)));
      });
    }
    if (!unknown.empty())
      refuse("{} is no initialiser that is listed as an input", *unknown.begin());
    add_nodes(*proto.mutable_node());
    for (const ::onnx::ValueInfoProto& output : proto.output())
      with_prefix("the output " + output.name(), [&] { add_output(output, model); });
  }

  graph::Values add_call(const ::onnx::FunctionProto& function, const NodeProto& call,
                         graph::Values inputs) {
    if (std::ssize(inputs) > function.input_size() || call.output_size() > function.output_size()) {
      refuse("the function has only {} inputs and {} outputs", function.input_size(),
             function.output_size());
    }
    inputs.resize(static_cast<std::size_t>(function.input_size()));
    for (std::size_t i = 0; const std::string& name : function.input()) define(name, inputs[i++]);
    Nodes nodes = nodes_for(function, call);
    add_nodes(nodes);
    graph::Values outputs;
    for (const std::string& name : call.output()) {
      const std::string& own = function.output(static_cast<int>(outputs.size()));
      outputs.push_back(name.empty() ? graph::Value() : value_named(own));
    }
    return outputs;
  }

 private:
  [[nodiscard]] Array constant_of(graph::Value value) const {
    const GraphImpl& impl = GraphImpl::of(std::as_const(graph_));
    return impl.constant_at(impl.index_of(value));
  }

  void define(const std::string& name, graph::Value value) {
    if (!name.empty() && !values_.emplace(name, value).second)
      refuse("the tensor {} is defined twice", name);
  }

  [[nodiscard]] graph::Value value_named(const std::string& name) const {
    if (name.empty()) return {};
    const auto found = values_.find(name);
    if (found == values_.end()) refuse("nothing defines the tensor {}", name);
    return found->second;
  }

  /// Of a body, whose types follow from what it is given.
  graph::Value untyped_input() { return graph_.input({std::to_string(graph_.inputs().size())}); }

  void add_initialisers(::onnx::GraphProto& proto) {
    Index freed = 0;
    const auto add = [&](const std::string name,
                         auto& tensor) {  // NOLINT(performance-*): take() clears it.
      with_prefix("the tensor " + name,
                  [&] { define(name, graph_.constant(source_.reader.take(tensor))); });
    };
    for (::onnx::TensorProto& tensor : *proto.mutable_initializer()) {
      freed += std::ssize(tensor.raw_data());
      add(tensor.name(), tensor);
      if (freed < graph::detail::kBytesWorthReturning) continue;
      freed = 0;
      graph::detail::return_free_memory();
    }
    for (auto& tensor : *proto.mutable_sparse_initializer()) add(tensor.values().name(), tensor);
  }

  void add_nodes(Nodes& nodes) {
    for (NodeProto* node : in_order(nodes)) {
      with_prefix(fmt::format("{} ({})", layer_of(*node), node->op_type()),
                  [&] { add_node(*node); });
    }
  }

  void add_node(NodeProto& proto) {
    auto outputs = static_cast<std::size_t>(proto.output_size());
    const bool splits = proto.op_type() == "Split";
    while (outputs > 1 && !splits && proto.output(static_cast<int>(outputs) - 1).empty()) --outputs;
    Node node{graph_, proto, prefix_ + layer_of(proto), {}, {}, outputs};
    for (const std::string& name : proto.input()) {
      node.inputs.push_back(value_named(name));
      const auto labelled = labels_.find(name);
      if (labelled == labels_.end()) continue;
      if (proto.op_type() != "Identity" || outputs != 1) refuse("it can't take maps");
      labels_[proto.output(0)] = Labels(labelled->second);
    }
    const NodeOutputs result = apply(node, proto);
    if (result.labels) labels_[proto.output(0)] = *result.labels;
    for (std::size_t i = 0; i < outputs; ++i)
      define(proto.output(static_cast<int>(i)), result.values.at(i));
  }

  NodeOutputs apply(Node& node, NodeProto& proto) {
    const std::string name = full_name(proto);
    if (const auto maker = source_.options.plugins.find(name);
        maker != source_.options.plugins.end()) {
      return {graph_.apply_many(maker->second(take_attributes(proto, source_.reader)), node.inputs,
                                node.outputs, node.layer)};
    }
    if (const ::onnx::FunctionProto* function = source_.functions.called_by(proto)) {
      Importer inner(source_, graph_, opset_in(function->opset_import(), opset_), node.layer + "/");
      return {inner.add_call(*function, proto, node.inputs)};
    }
    if (has_bodies(name)) return {apply_bodies(node, proto)};
    const bool learns = proto.domain() == kMachineLearning;
    if (is_own_domain(proto.domain()) && graph::detail::find_native(name) == nullptr)
      return {apply_library_body(node)};
    // The forest library reads the trees' attributes for itself.
    if (!proto.op_type().starts_with("TreeEnsemble"))
      node.attributes = take_attributes(proto, source_.reader);
    if (learns) return apply_machine_learning(node);
    if (name == kMatMulNBits) return {{apply_n_bits(node)}};
    if (is_own_domain(proto.domain())) upgrade(node, opset_);
    // So that a body has it as a constant too.
    if (const auto* value = graph::detail::attribute_in<Array>(node.attributes, "value");
        name == "Constant" && value != nullptr && node.attributes.size() == 1 && node.outputs == 1)
      return {{graph_.constant(*value)}};
    return {
        graph_.apply_many(name, node.inputs, node.outputs, std::move(node.attributes), node.layer)};
  }

  /// The body may depend on the inputs' types, which are known only in planning.
  graph::Values apply_library_body(const Node& node) {
    const auto expand = [call = node.proto, opset = opset_](const std::vector<Type>& types) {
      NodeProto own = call;
      const ::onnx::FunctionProto function = library_body(own, opset, types);
      const TensorReader reader;
      const LoadOptions options;
      const ModelFunctions none({});
      const Source source{reader, options, none};
      graph::Graph body;
      Importer inner(source, body, opset_in(function.opset_import(), opset));
      graph::Values inputs;
      for (const std::string& name : own.input()) {
        const graph::Value input = inner.untyped_input();
        inputs.push_back(name.empty() ? graph::Value() : input);
      }
      for (const graph::Value value : inner.add_call(function, own, inputs)) {
        if (value) body.output(std::to_string(body.outputs().size()), value);
      }
      return std::make_shared<const GraphImpl>(std::move(GraphImpl::of(body)));
    };
    NodeProto copy = node.proto;
    return GraphImpl::of(graph_).add_node({.layer = node.layer,
                                           .operation = node.proto.op_type(),
                                           .attributes = take_attributes(copy, source_.reader),
                                           .expand = expand},
                                          node.inputs, node.outputs);
  }

  graph::Values apply_bodies(Node& node, NodeProto& proto) {
    const std::set<std::string> captured = captured_names(proto);
    std::map<std::string, ::onnx::GraphProto> bodies;
    for (::onnx::AttributeProto& attribute : std::exchange(*proto.mutable_attribute(), {})) {
      if (attribute.has_g()) {
        bodies[attribute.name()].Swap(attribute.mutable_g());
      } else {
        proto.add_attribute()->Swap(&attribute);
      }
    }
    node.attributes = take_attributes(proto, source_.reader);
    graph::detail::Node made{.layer = node.layer, .operation = proto.op_type()};
    for (::onnx::GraphProto* body : check_bodies(node, bodies)) {
      graph::Graph inner;
      Importer(source_, inner, opset_, node.layer + "/")
          .add_body(*body, *this, node.inputs.size(), captured);
      made.bodies.emplace_back(std::move(GraphImpl::of(inner))).is_body = true;
    }
    for (const std::string& name : captured) {
      if (is_passed(value_named(name))) node.inputs.push_back(value_named(name));
    }
    made.attributes = std::move(node.attributes);
    return GraphImpl::of(graph_).add_node(std::move(made), node.inputs, node.outputs);
  }

  /// Whether a body gets this value of ours as an input.
  [[nodiscard]] bool is_passed(graph::Value value) const { return value && !constant_of(value); }

  /// It gets `inputs` inputs from its node, and then what the node's bodies capture.
  void add_body(::onnx::GraphProto& proto, const Importer& outer, std::size_t inputs,
                const std::set<std::string>& captured) {
    add_initialisers(proto);
    for (const ::onnx::ValueInfoProto& input : proto.input()) define(input.name(), untyped_input());
    while (graph_.inputs().size() < inputs) untyped_input();
    std::set<std::string> own;
    for (const NodeProto& node : proto.node())
      own.insert(node.output().begin(), node.output().end());
    for (const std::string& name : captured) {
      graph::Value value = outer.value_named(name);
      if (value)
        value =
            outer.is_passed(value) ? untyped_input() : graph_.constant(outer.constant_of(value));
      if (!own.contains(name)) values_.emplace(name, value);
    }
    add_nodes(*proto.mutable_node());
    for (const ::onnx::ValueInfoProto& output : proto.output()) {
      graph::Port port =
          output.type().tensor_type().elem_type() != 0 ? port_of(output) : graph::Port();
      // A body may give one tensor twice.
      port.name = std::to_string(graph_.outputs().size());
      graph_.output(std::move(port), value_named(output.name()));
    }
  }

  void add_output(const ::onnx::ValueInfoProto& output, Model& model) {
    graph::Port port{.name = output.name()};
    if (const auto labelled = labels_.find(output.name()); labelled != labels_.end()) {
      model.labels.insert(*labelled);
    } else if (output.type().value_case() != ::onnx::TypeProto::VALUE_NOT_SET &&
               (!output.type().has_tensor_type() || output.type().tensor_type().elem_type() != 0)) {
      port = port_of(output);
    }
    graph_.output(std::move(port), value_named(output.name()));
  }

  const Source& source_;
  graph::Graph& graph_;
  Index opset_;
  std::string prefix_;
  std::unordered_map<std::string, graph::Value> values_;
  std::map<std::string, Labels> labels_;
};

// NOLINTEND(misc-no-recursion)

}  // namespace

Model import_model(::onnx::ModelProto& proto, const TensorReader& reader,
                   const LoadOptions& options) {
  if (proto.opset_import().empty() && proto.ir_version() >= 3)
    refuse("it names no opset, so it is truncated or no ONNX model");
  if (proto.graph().output().empty())
    refuse("it has no outputs, so it is truncated or no ONNX model");
  const ModelFunctions functions(proto);
  require_operators(proto, functions, options);
  const Source source{reader, options, functions};
  Model model{.labels = number_strings(*proto.mutable_graph())};
  Importer(source, model.graph, opset_in(proto.opset_import(), 1))
      .add_model(*proto.mutable_graph(), model);
  return model;
}

}  // namespace caper::onnx::detail
