#include "host/libs/onnx/importer.hpp"

#include <fmt/format.h>

#include <queue>
#include <set>
#include <unordered_map>

namespace caper::onnx::detail {
namespace {

using ::onnx::NodeProto;

bool is_own_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string full_name(const NodeProto& node) {
  return is_own_domain(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type();
}

std::string layer_of(const NodeProto& node) {
  return !node.name().empty() || node.output().empty() ? node.name() : node.output(0);
}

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

class Importer {
 public:
  Importer(::onnx::ModelProto& model, const TensorReader& reader, const LoadOptions& options)
      : proto_(*model.mutable_graph()), reader_(reader), options_(options) {
    if (model.opset_import().empty() && model.ir_version() >= 3)
      refuse("it names no opset, so it is truncated or no ONNX model");
    for (const ::onnx::OperatorSetIdProto& opset : model.opset_import()) {
      if (is_own_domain(opset.domain())) opset_ = opset.version();
    }
    if (proto_.output().empty()) refuse("it has no outputs, so it is truncated or no ONNX model");
    if (const std::size_t most = graph::detail::GraphImpl::kMostNodes;
        proto_.node_size() > static_cast<int>(most)) {
      refuse("it has {} nodes, and the limit is {}", proto_.node_size(), most);
    }
  }

  Model run() {
    require_operators();
    add_initialisers();
    for (const ::onnx::ValueInfoProto& input : proto_.input()) {
      // One that has an initialiser is a constant.
      if (values_.contains(input.name())) continue;
      with_prefix("the input " + input.name(),
                  [&] { define(input.name(), model_.graph.input(port_of(input))); });
    }
    for (NodeProto* node : in_order()) {
      with_prefix(fmt::format("{} ({})", layer_of(*node), node->op_type()),
                  [&] { add_node(*node); });
    }
    for (const ::onnx::ValueInfoProto& output : proto_.output()) {
      with_prefix("the output " + output.name(), [&] { add_output(output); });
    }
    return std::move(model_);
  }

 private:
  void require_operators() const {
    std::map<std::string, int> missing;
    for (const NodeProto& node : proto_.node()) {
      if (options_.plugins.contains(full_name(node))) continue;
      const bool known =
          is_own_domain(node.domain())
              ? is_supported(node.op_type(), opset_)
              : node.domain() == kMachineLearning && is_supported_machine_learning(node.op_type());
      if (!known) ++missing[full_name(node)];
      count_missing_inside(node, missing);
    }
    std::vector<std::string> causes;
    if (!missing.empty()) {
      std::vector<std::string> names;
      names.reserve(missing.size());
      for (const auto& [name, count] : missing) {
        names.push_back(count == 1 ? name : fmt::format("{} ({} nodes)", name, count));
      }
      causes.push_back(
          fmt::format("these operators are not supported: {}", fmt::join(names, ", ")));
    }
    if (opset_ < 1 || opset_ > kNewestOpset) {
      causes.push_back(fmt::format(
          "it has opset {}, and the newest that is supported is {}: export it for that, or use "
          "onnx.version_converter",
          opset_, kNewestOpset));
    }
    if (!causes.empty()) refuse("{}", fmt::join(causes, "; and "));
  }

  /// In the bodies of If, Loop and Scan, which the parser has held to a depth of 100.
  // NOLINTNEXTLINE(misc-no-recursion)
  void count_missing_inside(const NodeProto& outer, std::map<std::string, int>& missing) const {
    for (const ::onnx::AttributeProto& attribute : outer.attribute()) {
      for (const NodeProto& node : attribute.g().node()) {
        if (!is_supported(full_name(node), opset_)) ++missing[full_name(node)];
        count_missing_inside(node, missing);
      }
    }
  }

  void define(const std::string& name, graph::Value value) {
    if (!name.empty() && !values_.emplace(name, value).second)
      refuse("the tensor {} is defined twice", name);
  }

  void add_initialisers() {
    Index freed = 0;
    const auto add = [&](const std::string name,
                         auto& tensor) {  // NOLINT(performance-*): take() clears it.
      with_prefix("the tensor " + name,
                  [&] { define(name, model_.graph.constant(reader_.take(tensor))); });
    };
    for (::onnx::TensorProto& tensor : *proto_.mutable_initializer()) {
      freed += std::ssize(tensor.raw_data());
      add(tensor.name(), tensor);
      if (freed < graph::detail::kBytesWorthReturning) continue;
      freed = 0;
      graph::detail::return_free_memory();
    }
    for (auto& tensor : *proto_.mutable_sparse_initializer()) add(tensor.values().name(), tensor);
  }

  /// Each after those that it reads, and otherwise as in the file.
  std::vector<NodeProto*> in_order() {
    std::unordered_map<std::string, int> producers;
    for (int i = 0; i < proto_.node_size(); ++i) {
      for (const std::string& name : proto_.node(i).output()) {
        if (!name.empty() && (values_.contains(name) || !producers.emplace(name, i).second)) {
          refuse("the tensor {} is defined twice", name);
        }
      }
    }
    std::unordered_multimap<int, int> readers;
    std::unordered_map<int, int> awaited;
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int i = 0; i < proto_.node_size(); ++i) {
      for (const std::string& name : proto_.node(i).input()) {
        if (const auto maker = producers.find(name); maker != producers.end()) {
          readers.emplace(maker->second, i);
          ++awaited[i];
        }
      }
      if (awaited[i] == 0) ready.push(i);
    }
    std::vector<NodeProto*> order;
    while (!ready.empty()) {
      const int next = ready.top();
      ready.pop();
      order.push_back(proto_.mutable_node(next));
      for (auto [reader, end] = readers.equal_range(next); reader != end; ++reader) {
        if (--awaited[reader->second] == 0) ready.push(reader->second);
      }
    }
    if (std::ssize(order) < proto_.node_size()) refuse_cycle(producers, awaited);
    return order;
  }

  /// Walking back from any node that still waits leads into a cycle.
  [[noreturn]] void refuse_cycle(const std::unordered_map<std::string, int>& producers,
                                 const std::unordered_map<int, int>& awaited) const {
    int node = 0;
    while (awaited.at(node) == 0) ++node;
    for (std::set<int> seen; seen.insert(node).second;) {
      node = producers.at(
          *std::ranges::find_if(proto_.node(node).input(), [&](const std::string& name) {
            return producers.contains(name) && awaited.at(producers.at(name)) > 0;
          }));
    }
    refuse("the graph has a cycle, through {} ({})", layer_of(proto_.node(node)),
           proto_.node(node).op_type());
  }

  graph::Value value_named(const std::string& name) const {
    if (name.empty()) return {};
    const auto found = values_.find(name);
    if (found == values_.end()) refuse("nothing defines the tensor {}", name);
    return found->second;
  }

  void add_node(NodeProto& proto) {
    auto outputs = static_cast<std::size_t>(proto.output_size());
    const bool splits = proto.op_type() == "Split";
    while (outputs > 1 && !splits && proto.output(static_cast<int>(outputs) - 1).empty()) --outputs;
    Node node{model_.graph, proto, layer_of(proto), {}, {}, outputs};
    for (const std::string& name : proto.input()) {
      node.inputs.push_back(value_named(name));
      const auto labelled = labels_.find(name);
      if (labelled == labels_.end()) continue;
      if (proto.op_type() != "Identity" || outputs != 1) refuse("it can't take strings or maps");
      labels_[proto.output(0)] = Labels(labelled->second);
    }
    const NodeOutputs result = apply(node, proto);
    if (result.labels) labels_[proto.output(0)] = *result.labels;
    for (std::size_t i = 0; i < outputs; ++i)
      define(proto.output(static_cast<int>(i)), result.values.at(i));
  }

  NodeOutputs apply(Node& node, NodeProto& proto) {
    graph::Graph& graph = model_.graph;
    const auto maker = options_.plugins.find(full_name(proto));
    // The forest library reads the trees' attributes for itself.
    if (maker != options_.plugins.end() || !proto.op_type().starts_with("TreeEnsemble")) {
      node.attributes = take_attributes(proto, reader_);
    }
    if (maker != options_.plugins.end()) {
      return {
          graph.apply_many(maker->second(node.attributes), node.inputs, node.outputs, node.layer)};
    }
    if (!is_own_domain(proto.domain())) return apply_machine_learning(node);
    upgrade(node, opset_);
    return {graph.apply_many(proto.op_type(), node.inputs, node.outputs, std::move(node.attributes),
                             node.layer)};
  }

  void add_output(const ::onnx::ValueInfoProto& output) {
    graph::Port port{.name = output.name()};
    if (const auto labelled = labels_.find(output.name()); labelled != labels_.end()) {
      model_.labels.insert(*labelled);
      if (!labelled->second.of_columns) port = {output.name(), Type::Int64, {{graph::Dimension()}}};
    } else if (output.type().value_case() != ::onnx::TypeProto::VALUE_NOT_SET &&
               (!output.type().has_tensor_type() || output.type().tensor_type().elem_type() != 0)) {
      port = port_of(output);
    }
    model_.graph.output(std::move(port), value_named(output.name()));
  }

  ::onnx::GraphProto& proto_;
  const TensorReader& reader_;
  const LoadOptions& options_;
  Index opset_ = 1;
  Model model_;
  std::unordered_map<std::string, graph::Value> values_;
  std::map<std::string, Labels> labels_;
};

}  // namespace

Model import_model(::onnx::ModelProto& model, const TensorReader& reader,
                   const LoadOptions& options) {
  return Importer(model, reader, options).run();
}

}  // namespace caper::onnx::detail
