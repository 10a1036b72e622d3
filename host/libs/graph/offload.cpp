// Whether a unit takes a node depends on shapes, so it is settled as the node is lowered. The
// native operator goes first, which gives the outputs' shapes. If the unit takes over, the native
// steps are left with no reader, and the plan drops them.
#include <fmt/format.h>
#include <fnmatch.h>

#include <caper/graph/offload.hpp>

#include "host/libs/graph/check.hpp"
#include "host/libs/graph/operators/operators.hpp"
#include "host/libs/graph/plan/trace.hpp"

namespace caper::graph {
namespace detail {
namespace {

constexpr std::string_view kDense = "Dense";
constexpr const char* kOfferAttribute = "caper.offer";

/// How an input reaches the plugin. A plan would keep a copy of any weights that it rearranged, so
/// they are passed as they are stored, and rearranged for each run.
struct Stored {
  Shape order{};  ///< Of the axes, from the longest stride to the shortest.
  double scale = 1;
};

/// One task, as a plugin of one plan.
class UnitCall final : public Operator {
 public:
  UnitCall(Offload offload, Task task, Node reference, std::vector<Stored> stored)
      : offload_(std::move(offload)),
        task_(std::move(task)),
        reference_(std::move(reference)),
        stored_(std::move(stored)) {}

  [[nodiscard]] std::string name() const override { return task_.operation; }
  [[nodiscard]] std::string place() const override { return offload_.unit->place(); }
  [[nodiscard]] Statistics statistics() const override { return offload_.unit->statistics(); }
  [[nodiscard]] std::vector<Spec> infer(const std::vector<Spec>& /*inputs*/) const override {
    return task_.outputs;
  }

  void run(const std::vector<Array>& inputs, const std::vector<Array>& outputs) override {
    const std::vector<Array> results = offload_.unit->run(task_, operands_from(inputs));
    const std::string context = fmt::format("{} ({}) on {}", task_.layer, task_.operation, place());
    if (results.size() != outputs.size()) {
      throw MismatchError(context, fmt::format("it gave {} outputs, and the node has {}",
                                               results.size(), outputs.size()));
    }
    const auto about = [&](std::size_t i) {
      return outputs.size() == 1 ? context : fmt::format("{}, output {}", context, i);
    };
    for (std::size_t i = 0; i < outputs.size(); ++i) deliver(results[i], outputs[i], about(i));
    if (!offload_.tolerance) return;
    const std::vector<Array> references = reference_for(operands_from(inputs));
    double error = 0;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      error =
          std::max(error, check_against(references[i], outputs[i], *offload_.tolerance, about(i)));
    }
    offload_.unit->passed(task_, error);
  }

 private:
  static void deliver(const Array& result, const Array& output, const std::string& context) {
    const bool same_kind =
        result.type() == output.type() || (is_float(result.type()) && is_float(output.type()));
    if (!result || result.shape() != output.shape() || !same_kind) {
      throw MismatchError(context, fmt::format("it gave {} of {}, and the node gives {} of {}",
                                               text_of(result.shape()), name_of(result.type()),
                                               text_of(output.shape()), name_of(output.type())));
    }
    copy_elements(View::of(result), View::of(output));
  }

  [[nodiscard]] std::vector<Array> operands_from(const std::vector<Array>& inputs) const {
    std::vector<Array> operands(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::optional<Spec>& spec = task_.inputs[i];
      if (!spec) continue;
      Array array = View::of(inputs[i]).permuted(inverse_of(stored_[i].order)).array();
      if (stored_[i].scale != 1) {
        array = array.copy_as(Type::Float64);
        for (double& each : array.values<double>()) each *= stored_[i].scale;
      }
      operands[i] = array.copy_as(spec->type);
    }
    return operands;
  }

  /// From the native operator, on the host.
  [[nodiscard]] std::vector<Array> reference_for(const std::vector<Array>& operands) const {
    const Target no_card;
    Tracer tracer(no_card);
    Views in;
    for (const Array& array : operands) in.push_back(array ? tracer.constant(array) : View());
    std::vector<Array> references;
    for (const View& view : lower(tracer, reference_, in))
      references.push_back(tracer.evaluate(view));
    return references;
  }

  Offload offload_;
  Task task_;
  Node reference_;
  std::vector<Stored> stored_;
};

/// Emits the unit's step, and gives its outputs.
Views hand_over(OperatorCall& call, const Offload& offload, Task task, Node reference, Views in) {
  Tracer& tracer = call.tracer;
  reference.narrowed.reset();
  std::vector<Stored> stored(in.size());
  if (call.node.narrowed) stored.at(kB).scale = call.node.narrowed->scale;
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (!in[i]) continue;
    const bool computed = tracer.program.buffer_of(in[i]).kind == Buffer::Kind::Temporary;
    stored[i].order = computed ? counting(0, in[i].rank()) : in[i].stride_order();
    in[i] = tracer.row_major(in[i].permuted(stored[i].order));
  }
  Views out;
  for (const Spec& spec : task.outputs) out.push_back(tracer.temporary(spec.type, spec.shape));
  tracer.emit({.kind = Kind::Plugin,
               .in = std::move(in),
               .out = out,
               .plugin = std::make_shared<UnitCall>(offload, std::move(task), std::move(reference),
                                                    std::move(stored))});
  return out;
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool takes_whole(const Offload& offload, const Node& node) {
  return offload.operations.empty() || lists(offload.operations, node.operation);
}

bool takes_dense(const Offload& offload, const Node& node) {
  return lists(offload.operations, kDense) &&
         (node.is("MatMul") || node.is("Gemm") || node.is("Einsum") ||
          (node.native != nullptr && node.operation.starts_with("com.microsoft.")));
}

/// A native operator that first offers its node to some units. One of the node's attributes owns
/// it.
struct Offer : NativeOperator {
  const NativeOperator* original = nullptr;  ///< Null for a node that a function body stands for.
  std::string attribute_names;
  std::vector<Offload> offloads;
};

std::optional<Views> offer_whole(OperatorCall& call, const Offload& offload, const Views& native) {
  const Node& node = call.node;
  const Views& in = call.in;
  const auto is_known = [&](const View& view) {
    return !view || view.size() == 0 || call.tracer.program.is_constant(view);
  };
  // Arithmetic on shapes is over before the run.
  if (std::ranges::all_of(in, is_known) || std::ranges::all_of(native, is_known)) return {};
  Task task{.layer = node.layer, .operation = node.operation, .attributes = node.attributes};
  for (const View& view : in) {
    task.inputs.push_back(view ? std::optional(Spec{view.type, view.shape}) : std::nullopt);
  }
  if (node.narrowed) task.inputs.at(kB) = Spec{node.narrowed->original, in.at(kB).shape};
  for (std::size_t i = 0; i < call.outputs(); ++i) {
    task.outputs.push_back({native.at(i).type, native.at(i).shape});
  }
  if (!offload.unit->accepts(task)) return {};
  call.tracer.begin(node.layer, node.operation + node.folded);
  return hand_over(call, offload, std::move(task), node, in);
}

/// Emits what takes the place of a product by one matrix, if the unit accepts that.
bool offer_dense(OperatorCall& call, const Offload& offload, const Step& product) {
  Tracer& tracer = call.tracer;
  if (product.kind != Kind::Matmul || product.relu) return false;
  const View& a = product.in[kA];
  const View& b = product.in[kB];
  const View& out = product.out[0];
  const Index depth = b.extent(-2);
  const Index columns = b.extent(-1);
  if (!is_float(a.type) || b.size() == 0 || b.size() != depth * columns ||
      (tracer.program.is_constant(a) && tracer.program.is_constant(b)))
    return false;
  const Index rows = a.size() / depth;
  Task task{.layer = call.node.layer,
            .operation = std::string(kDense),
            .inputs = {Spec{a.type, {rows, depth}}, Spec{a.type, {depth, columns}}},
            .outputs = {{out.type, {rows, columns}}}};
  if (!offload.unit->accepts(task)) return false;
  const double scale = call.node.narrowed ? call.node.narrowed->scale : 1;
  const Views operands{tracer.reshape(a, {rows, depth}), tracer.reshape(b, {depth, columns})};
  const Node reference{.layer = call.node.layer,
                       .operation = "MatMul",
                       .native = find_native("MatMul"),
                       .outputs = {0}};
  View result =
      tracer.reshape(hand_over(call, offload, std::move(task), reference, operands)[0], out.shape);
  const auto finish = [&](const char* operation, const auto& emit) {
    const std::size_t first = tracer.program.steps.size();
    emit();
    for (Step& step : std::span(tracer.program.steps).subspan(first)) step.operation = operation;
  };
  if (const double factor = product.factor / scale; factor != 1) {
    finish("Mul", [&] { result = tracer.map_with(Function::Multiply, result, factor); });
  }
  if (const View& bias = product.input(kBias)) {
    finish("Add", [&] { result = tracer.map(Function::Add, {result, bias}, out.type); });
  }
  // Later steps, and the node's outputs, are views of the product's own buffer.
  if (out.is_row_major()) {
    View& written = tracer.program.steps.back().out[0];
    if (written.is_row_major()) {
      written = tracer.reshape(out, written.shape);
      return true;
    }
  }
  finish("Copy", [&] { tracer.copy(result, out); });
  return true;
}

Views lower_offer(OperatorCall& offered) {
  // NOLINTNEXTLINE(*-static-cast-downcast): only an Offer has this function.
  const auto& offer = static_cast<const Offer&>(*offered.node.native);
  Node node = offered.node;
  node.native = offer.original;
  node.attributes.erase(kOfferAttribute);
  OperatorCall call(offered.tracer, node, offered.in);
  std::vector<Step>& steps = call.tracer.program.steps;
  const auto first = std::ssize(steps);
  OperatorCall usual = call;
  Views native =
      node.native != nullptr ? node.native->lower(usual) : lower(call.tracer, node, call.in);
  for (const Offload& offload : offer.offloads) {
    if (takes_dense(offload, call.node)) {
      const std::vector<Step> own(steps.begin() + first, steps.end());
      steps.erase(steps.begin() + first, steps.end());
      bool taken = false;
      for (const Step& step : own) {
        const bool replaced = offer_dense(call, offload, step);
        if (!replaced) steps.push_back(step);
        taken = taken || replaced;
      }
      if (taken) break;
    }
    if (!takes_whole(offload, call.node)) continue;
    if (auto out = offer_whole(call, offload, native)) return *std::move(out);
  }
  return native;
}

void add_offer(Node& node, const Offload& offload) {
  const auto offer = std::make_shared<Offer>();
  if (const auto* earlier = attribute_in<Array>(node.attributes, kOfferAttribute)) {
    *offer = *std::static_pointer_cast<const Offer>(earlier->owner());
  } else {
    const NativeOperator any{"", 0, node.inputs.size(), "", nullptr, node.outputs.size()};
    static_cast<NativeOperator&>(*offer) = node.native != nullptr ? *node.native : any;
    offer->original = node.native;
    offer->attribute_names = kOfferAttribute;
    for (const auto& each : node.attributes) offer->attribute_names += " " + each.first;
  }
  offer->attributes = offer->attribute_names;
  offer->lower = lower_offer;
  offer->offloads.push_back(offload);
  node.native = offer.get();
  node.attributes[kOfferAttribute] = Array::borrow(nullptr, Type::UInt8, {0}, {}, offer);
}

bool is_chosen(const Offload& offload, const Node& node) {
  const auto matches = [&](const std::string& pattern) {
    return pattern == node.layer || ::fnmatch(pattern.c_str(), node.layer.c_str(), 0) == 0;
  };
  // Random numbers have no reference.
  const bool is_plain = node.native != nullptr ? !node.native->is_random : bool(node.expand);
  return is_plain && (takes_whole(offload, node) || takes_dense(offload, node)) &&
         (offload.layers.empty() || std::ranges::any_of(offload.layers, matches));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as bodies nest.
std::size_t offer_nodes(GraphImpl& impl, const Offload& offload) {
  std::size_t chosen = 0;
  std::set<Index> dequantised;
  for (Node& node : std::exchange(impl.nodes, {})) {
    for (GraphImpl& body : node.bodies) chosen += offer_nodes(body, offload);
    if (node.is("DequantizeLinear")) dequantised.insert(node.outputs[0]);
    if (is_chosen(offload, node)) {
      // A session would put integer nodes in place of a product that reads these directly.
      if (node.inputs.size() > kB && dequantised.contains(node.inputs[kB])) {
        const Index weights = std::exchange(node.inputs[kB], impl.add_value());
        impl.nodes.push_back({.layer = node.layer,
                              .operation = "Identity",
                              .native = find_native("Identity"),
                              .inputs = {weights},
                              .outputs = {node.inputs[kB]}});
      }
      add_offer(node, offload);
      ++chosen;
    }
    impl.nodes.push_back(std::move(node));
  }
  return chosen;
}

}  // namespace
}  // namespace detail

std::size_t offload(Graph& graph, const Offload& offload) {
  if (!offload.unit) throw ModelError("an offload", "its unit is null");
  return detail::offer_nodes(detail::GraphImpl::of(graph), offload);
}

}  // namespace caper::graph
