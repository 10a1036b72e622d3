#include <atomic>

#include "host/libs/graph/operators/operators.hpp"
#include "host/libs/graph/plan/trace.hpp"

namespace caper::graph {

namespace detail {

GraphImpl& GraphImpl::of(Graph& graph) {
  if (!graph.impl_) graph.impl_ = std::make_unique<GraphImpl>();
  return *graph.impl_;
}

const GraphImpl& GraphImpl::of(const Graph& graph) {
  static const GraphImpl kEmpty;
  return graph.impl_ ? *graph.impl_ : kEmpty;
}

Index GraphImpl::add_value(Array constant) {
  static std::atomic<std::uint64_t> made = 0;
  constants.push_back(std::move(constant));
  value_ids.push_back(++made);
  return std::ssize(value_ids) - 1;
}

Value GraphImpl::value_at(Index index) const {
  Value value;
  value.index_ = index;
  if (index >= 0) value.id_ = value_ids[static_cast<std::size_t>(index)];
  return value;
}

Index GraphImpl::index_of(Value value) const {
  if (value && (value.index_ >= std::ssize(value_ids) || value_at(value.index_).id_ != value.id_))
    refuse("a value belongs to another graph");
  return value.index_;
}

const Array& GraphImpl::constant_at(Index index) const {
  static const Array kNone;
  return index < 0 ? kNone : constants[static_cast<std::size_t>(index)];
}

Values GraphImpl::add_node(Node node, const Values& from, std::size_t results) {
  node.inputs.clear();
  node.outputs.clear();
  if (node.layer.empty()) node.layer = fmt::format("{}_{}", node.operation, nodes.size());
  with_context<ModelError>(context_of(node), [&] {
    if (nodes.size() >= kMostNodes) refuse("the graph is past its limit of {} nodes", kMostNodes);
    if (results < 1 || results > kMostNodes) refuse("it can't have {} outputs", results);
    for (const Value value : from) node.inputs.push_back(index_of(value));
    if (node.native != nullptr) check_form(node, results);
  });
  Values values;
  for (std::size_t i = 0; i < results; ++i) {
    values.push_back(value_at(node.outputs.emplace_back(add_value())));
  }
  nodes.push_back(std::move(node));
  return values;
}

}  // namespace detail

using detail::GraphImpl;

Graph::Graph() = default;
Graph::Graph(const Graph& other) : impl_(std::make_unique<GraphImpl>(GraphImpl::of(other))) {}
Graph::Graph(Graph&& other) noexcept = default;
Graph::~Graph() = default;

Graph& Graph::operator=(Graph other) noexcept {
  std::swap(impl_, other.impl_);
  return *this;
}

Value Graph::input(std::string name, Type type, std::vector<Dimension> shape) {
  return input({std::move(name), type, std::move(shape)});
}

Value Graph::input(Port port) {
  GraphImpl& impl = GraphImpl::of(*this);
  detail::with_context<ModelError>("the input " + port.name, [&] {
    if (impl.input_places.contains(port.name)) {
      refuse("there is one of that name already");
    }
    Shape least;
    for (const Dimension& dimension : port.shape.value_or(std::vector<Dimension>())) {
      least.push_back(dimension.size.value_or(1));
    }
    detail::count_of(least);
  });
  impl.input_places[port.name] = impl.inputs.size();
  impl.inputs.push_back(std::move(port));
  return impl.value_at(impl.input_values.emplace_back(impl.add_value()));
}

Value Graph::constant(Array array) {
  if (!array) throw ModelError("a constant", "there is no array");
  if (reinterpret_cast<std::uintptr_t>(array.data()) % size_of(array.type()) != 0) {
    array = array.copy_as(array.type());
  }
  GraphImpl& impl = GraphImpl::of(*this);
  return impl.value_at(impl.add_value(std::move(array)));
}

Value Graph::apply(const std::string& name, const Values& inputs, Attributes attributes,
                   std::string layer) {
  return apply_many(name, inputs, 1, std::move(attributes), std::move(layer))[0];
}

Values Graph::apply_many(const std::string& name, const Values& inputs, std::size_t outputs,
                         Attributes attributes, std::string layer) {
  const detail::NativeOperator* native = detail::find_native(name);
  if (native == nullptr) throw ModelError(name, "there is no native operator of that name");
  return GraphImpl::of(*this).add_node({.layer = std::move(layer),
                                        .operation = name,
                                        .native = native,
                                        .attributes = std::move(attributes)},
                                       inputs, outputs);
}

Value Graph::apply(std::shared_ptr<Operator> plugin, const Values& inputs, std::string layer) {
  return apply_many(std::move(plugin), inputs, 1, std::move(layer))[0];
}

Values Graph::apply_many(std::shared_ptr<Operator> plugin, const Values& inputs,
                         std::size_t outputs, std::string layer) {
  if (!plugin) throw ModelError("a plugin", "it is null");
  std::string name = plugin->name();
  return GraphImpl::of(*this).add_node(
      {.layer = std::move(layer), .operation = std::move(name), .plugin = std::move(plugin)},
      inputs, outputs);
}

Value Graph::apply(const Graph& inner, const Values& inputs, const std::string& layer) {
  if (inner.outputs().size() != 1) {
    throw ModelError(layer.empty() ? "a nested graph" : layer,
                     fmt::format("it has {} outputs: use apply_many", inner.outputs().size()));
  }
  return apply_many(inner, inputs, layer)[0];
}

Values Graph::apply_many(const Graph& inner, const Values& inputs, const std::string& layer) {
  // A copy, as it may be this graph.
  const GraphImpl nested = GraphImpl::of(inner);
  GraphImpl& impl = GraphImpl::of(*this);
  const std::string prefix = layer.empty() ? fmt::format("graph_{}", impl.nodes.size()) : layer;
  if (inputs.size() != nested.inputs.size()) {
    throw ModelError(
        prefix, fmt::format("it takes {} inputs, not {}", nested.inputs.size(), inputs.size()));
  }
  std::map<detail::Index, Value> outer;
  for (std::size_t i = 0; i < inputs.size(); ++i) outer[nested.input_values[i]] = inputs[i];
  const auto outside = [&](const std::vector<detail::Index>& indices) {
    Values values;
    for (const detail::Index index : indices) {
      const Array& array = nested.constant_at(index);
      if (array && !outer.contains(index)) outer[index] = constant(array);
      values.push_back(outer[index]);
    }
    return values;
  };
  for (const detail::Node& node : nested.nodes) {
    detail::Node copy = node;
    copy.layer = prefix + "/" + node.layer;
    const Values made = impl.add_node(std::move(copy), outside(node.inputs), node.outputs.size());
    for (std::size_t i = 0; i < made.size(); ++i) outer[node.outputs[i]] = made[i];
  }
  return outside(nested.output_values);
}

void Graph::output(std::string name, Value value) { output(Port{.name = std::move(name)}, value); }

void Graph::output(Port port, Value value) {
  GraphImpl& impl = GraphImpl::of(*this);
  detail::with_context<ModelError>("the output " + port.name, [&] {
    if (!value) refuse("it has no value");
    if (impl.output_places.contains(port.name)) {
      refuse("there is one of that name already");
    }
    impl.output_values.push_back(impl.index_of(value));
  });
  impl.output_places[port.name] = impl.outputs.size();
  impl.outputs.push_back(std::move(port));
}

const std::vector<Port>& Graph::inputs() const { return GraphImpl::of(*this).inputs; }

const std::vector<Port>& Graph::outputs() const { return GraphImpl::of(*this).outputs; }

std::vector<Spec> Graph::infer(const std::vector<Spec>& inputs) const {
  const GraphImpl& impl = GraphImpl::of(*this);
  const detail::Target none;
  detail::Tracer tracer(none);
  detail::require_whole(impl, detail::trace(tracer, impl, detail::request_for(impl, inputs)).get());
  std::vector<Spec> specs;
  specs.reserve(tracer.program.outputs.size());
  for (const detail::View& view : tracer.program.outputs) specs.push_back({view.type, view.shape});
  return specs;
}

}  // namespace caper::graph
