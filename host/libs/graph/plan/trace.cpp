#include "host/libs/graph/plan/trace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

std::string text_of_dimensions(const std::vector<Dimension>& shape) {
  std::vector<std::string> words;
  words.reserve(shape.size());
  for (const Dimension& dimension : shape) {
    words.push_back(dimension.size           ? std::to_string(*dimension.size)
                    : dimension.name.empty() ? "any"
                                             : dimension.name);
  }
  return fmt::format("[{}]", fmt::join(words, ", "));
}

Views lower_plugin(Tracer& tracer, const Node& node, Views in) {
  std::vector<Spec> specs;
  specs.reserve(in.size());
  for (const View& view : in) specs.push_back({view.type, view.shape});
  const std::vector<Spec> results = node.plugin->infer(specs);
  return with_context<ModelError>(context_of(node), [&] {
    if (results.size() < node.outputs.size()) {
      refuse("it gives {} outputs, and the graph takes {}", results.size(), node.outputs.size());
    }
    for (View& view : in) view = tracer.row_major(view);
    Views out;
    for (const Spec& result : results) out.push_back(tracer.temporary(result.type, result.shape));
    tracer.emit({.kind = Kind::Plugin, .in = in, .out = out, .plugin = node.plugin});
    tracer.end();
    return out;
  });
}

View as_output(Tracer& tracer, View view, std::size_t number) {
  const Buffer& buffer = tracer.program.buffer_of(view);
  if (buffer.kind != Buffer::Kind::Temporary || !view.is_row_major() ||
      buffer.bytes != view.size() * bytes_of(view.type)) {
    const View copy = tracer.temporary(view.type, view.shape);
    tracer.copy(view, copy);
    view = copy;
  }
  tracer.program.buffer_of(view).kind = Buffer::Kind::Output;
  tracer.program.buffer_of(view).place = static_cast<Index>(number);
  return view;
}

class GraphLowering {
 public:
  GraphLowering(Tracer& tracer, const GraphImpl& impl, const RunRequest& request)
      : tracer_(tracer), impl_(impl), request_(request), views_(impl.constants.size()) {}

  std::shared_ptr<const Stop> run() {
    const std::size_t ports = impl_.inputs.size();
    for (std::size_t i = 0; i < request_.specs.size(); ++i) {
      slot(i < ports ? impl_.input_values[i] : request_.carried[i - ports]) =
          tracer_.input(static_cast<Index>(i), request_.specs[i], request_.elements[i]);
    }
    if (request_.after) {
      for (const auto& [value, array] : request_.after->constants)
        slot(value) = tracer_.constant(array);
    }
    std::vector<Index> wanted;
    wanted.reserve(request_.outputs.size() + request_.cached.size());
    for (const std::size_t output : request_.outputs) wanted.push_back(impl_.output_values[output]);
    for (const CachedInput& cached : request_.cached) wanted.push_back(cached.longer);
    const std::vector<bool> needed = nodes_needed(impl_, wanted);
    for (std::size_t i = request_.first_node(); i < needed.size(); ++i) {
      try {
        if (needed[i]) visit(impl_.nodes[i]);
      } catch (const NeedsRun&) {
        tracer_.in_function = false;
        return stop_at(i, needed, wanted);
      }
    }
    for (std::size_t i = 0; i < request_.outputs.size(); ++i) {
      const std::string& name = impl_.outputs[request_.outputs[i]].name;
      tracer_.begin(name, "Output");
      tracer_.program.outputs.push_back(with_context<ModelError>(
          name, [&] { return as_output(tracer_, view_of(wanted[i]), i); }));
    }
    return nullptr;
  }

  /// As a part of another graph's stage.
  Views run_inside(const Views& inputs) {  // NOLINT(misc-no-recursion): as deep as bodies nest.
    for (std::size_t i = 0; i < impl_.inputs.size(); ++i)
      slot(impl_.input_values[i]) = view_at(inputs, i);
    for (const Node& node : impl_.nodes) visit(node);
    Views outputs;
    for (const Index value : impl_.output_values) outputs.push_back(view_of(value));
    return outputs;
  }

 private:
  std::shared_ptr<const Stop> stop_at(std::size_t node, const std::vector<bool>& needed,
                                      std::vector<Index> live) {
    for (std::size_t i = node; i < needed.size(); ++i) {
      if (needed[i]) std::ranges::copy(impl_.nodes[i].inputs, std::back_inserter(live));
    }
    Stop stop{node, impl_.nodes[node].bodies.empty() ? node : node + 1};
    Program& program = tracer_.program;
    for (const Index value : live) {
      if (value < 0 || !slot(value) || impl_.constant_at(value)) continue;
      const View& view = slot(value);
      Buffer& buffer = program.buffer_of(view);
      const auto is_value = [&](const CachedInput& each) {
        return impl_.input_values[each.input] == value;
      };
      if (std::ranges::any_of(request_.cached, is_value)) continue;
      if (buffer.kind == Buffer::Kind::Constant) {
        stop.constants[value] = program.bound(view).array(buffer.owner);
        continue;
      }
      stop.carried[value] = view;
      if (buffer.kind != Buffer::Kind::Temporary) continue;
      buffer.kind = Buffer::Kind::Output;
      buffer.place = std::ssize(program.outputs);
      program.outputs.push_back(
          {view.buffer, view.type, 0, {buffer.bytes / bytes_of(view.type)}, {1}});
    }
    return std::make_shared<const Stop>(std::move(stop));
  }

  View& slot(Index value) { return views_[static_cast<std::size_t>(value)]; }

  View view_of(Index value) {
    if (value < 0) return {};
    if (!slot(value)) slot(value) = tracer_.constant(impl_.constant_at(value));
    return slot(value);
  }

  void visit(const Node& node) {  // NOLINT(misc-no-recursion)
    Views in;
    in.reserve(node.inputs.size());
    for (const Index value : node.inputs) in.push_back(view_of(value));
    const auto cached = std::ranges::find(request_.cached, node.outputs[0], &CachedInput::longer);
    if (cached != request_.cached.end()) {
      tracer_.begin(node.layer, "Append");
      auto& pages =
          request_.pages->streams[static_cast<std::size_t>(cached - request_.cached.begin())];
      slot(cached->longer) = with_context<InputError>(context_of(node), [&] {
        return append_tokens(tracer_, *cached, pages, request_.pages->length, in[1]);
      });
      return;
    }
    Views out = lower(tracer_, node, std::move(in));
    for (std::size_t i = 0; i < node.outputs.size(); ++i)
      slot(node.outputs[i]) = std::move(out.at(i));
  }

  Tracer& tracer_;
  const GraphImpl& impl_;
  const RunRequest& request_;
  Views views_;
};

/// A function's body, or a branch that is known in planning, joins the stage.
// NOLINTNEXTLINE(misc-no-recursion)
Views lower_body(Tracer& tracer, const Node& node, const Views& inputs) {
  if (!node.expand && !node.is("If")) throw NeedsRun{};
  std::shared_ptr<const GraphImpl> expanded;
  const GraphImpl* body = with_context<ModelError>(context_of(node), [&] {
    if (!node.expand) return &node.bodies[tracer.number(inputs[0]) != 0 ? 0 : 1];
    std::vector<Type> types;
    for (const View& view : inputs) types.push_back(view.type);
    return (expanded = node.expand(types)).get();
  });
  const bool outside = std::exchange(tracer.in_function, tracer.in_function || expanded);
  Views outputs = GraphLowering(tracer, *body, {}).run_inside(inputs);
  tracer.in_function = outside;
  return outputs;
}

}  // namespace

void check_input(const Port& port, const Spec& spec) {
  const auto fits = [](const Dimension& dimension, Index size) {
    return dimension.size.value_or(size) == size;
  };
  with_context<InputError>("the input " + port.name, [&] {
    if (spec.type != port.type) {
      refuse("it is {}, but the model takes {}", name_of(spec.type), name_of(port.type));
    }
    if (port.shape && !std::ranges::equal(*port.shape, spec.shape, fits)) {
      refuse("it has the shape {}, but the model takes {}", text_of(spec.shape),
             text_of_dimensions(*port.shape));
    }
    count_of(spec.shape);
  });
}

RunRequest request_for(const GraphImpl& impl, const std::vector<Spec>& specs) {
  if (specs.size() != impl.inputs.size()) {
    throw InputError("the inputs",
                     fmt::format("the model takes {}, not {}", impl.inputs.size(), specs.size()));
  }
  for (std::size_t i = 0; i < specs.size(); ++i) check_input(impl.inputs[i], specs[i]);
  RunRequest request{.specs = specs, .elements = std::vector<Array>(specs.size())};
  for (std::size_t i = 0; i < impl.outputs.size(); ++i) request.outputs.push_back(i);
  return request;
}

std::vector<bool> nodes_needed(const GraphImpl& impl, const std::vector<Index>& values) {
  // From 1, as a value that is left out is -1.
  std::vector<bool> wanted(impl.constants.size() + 1);
  const auto want = [&](Index value) { wanted[static_cast<std::size_t>(value + 1)] = true; };
  const auto is_wanted = [&](Index value) -> bool {
    return wanted[static_cast<std::size_t>(value + 1)];
  };
  std::ranges::for_each(values, want);
  std::vector<bool> needed(impl.nodes.size());
  for (std::size_t i = needed.size(); i-- > 0;) {
    needed[i] = std::ranges::any_of(impl.nodes[i].outputs, is_wanted);
    if (needed[i]) std::ranges::for_each(impl.nodes[i].inputs, want);
  }
  return needed;
}

// NOLINTNEXTLINE(misc-no-recursion)
Views lower(Tracer& tracer, const Node& node, Views inputs) {
  tracer.begin(node.layer, node.operation + node.folded);
  if (node.plugin) return lower_plugin(tracer, node, std::move(inputs));
  if (node.native == nullptr) return lower_body(tracer, node, inputs);
  try {
    OperatorCall call(tracer, node, std::move(inputs));
    Views out = node.native->lower(call);
    tracer.end();
    return out;
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& refusal) {
    throw ModelError(context_of(node), refusal.what());
  }
}

void require_whole(const GraphImpl& impl, const Stop* stop) {
  if (stop == nullptr) return;
  throw InputError(context_of(impl.nodes[stop->node]),
                   "computed elements decide a shape or a branch, so only a run can tell");
}

std::shared_ptr<const Stop> trace(Tracer& tracer, const GraphImpl& impl,
                                  const RunRequest& request) {
  try {
    return GraphLowering(tracer, impl, request).run();
  } catch (const NeedsElements& need) {
    throw InputError("the input " + impl.inputs[static_cast<std::size_t>(need.input)].name,
                     "its elements decide a shape, so only a run can tell");
  }
}

}  // namespace caper::graph::detail
