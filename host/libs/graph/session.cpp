#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "host/libs/graph/executor.hpp"
#include "host/libs/graph/memory.hpp"
#include "host/libs/graph/prepare.hpp"

namespace caper::graph {
namespace {

using detail::Plan;
using detail::RunRequest;
using tensor::Feature;
using tensor::Precision;

std::string names_of(const std::vector<Port>& ports) {
  std::string names;
  for (const Port& port : ports) names += (names.empty() ? "" : ", ") + port.name;
  return names.empty() ? "none" : names;
}

std::size_t port_named(const std::vector<Port>& ports,
                       const std::map<std::string, std::size_t>& places, const std::string& name,
                       const std::string& kind) {
  if (const auto found = places.find(name); found != places.end()) return found->second;
  throw InputError(
      fmt::format("the {} {}", kind, name),
      fmt::format("the model has none of that name; its {}s are {}", kind, names_of(ports)));
}

Precision best_float(const tensor::Capabilities& capabilities) {
  return capabilities.has(Feature::Float32Precision) ||
                 !capabilities.has(Feature::BFloat16Precision)
             ? Precision::Float32
             : Precision::BFloat16;
}

/// Of the products that have no int8 weights.
Precision float_precision(const Options& options, const tensor::Capabilities& capabilities) {
  const Precision best = best_float(capabilities);
  return options.precision == Precision::Int8 ? best : options.precision.value_or(best);
}

bool has_precision(const tensor::Capabilities& capabilities, Precision precision) {
  return capabilities.has(precision == Precision::Float32    ? Feature::Float32Precision
                          : precision == Precision::BFloat16 ? Feature::BFloat16Precision
                                                             : Feature::Int8Precision);
}

}  // namespace

std::string Report::latency() const {
  std::string modelled = fmt::format("{:.3f} ms", seconds * 1e3);
  if (host_layers == 0) return modelled;
  return fmt::format("{}, without {} layer{} on the host ({:.3f} ms of wall-clock time)", modelled,
                     host_layers, host_layers == 1 ? "" : "s", host_seconds * 1e3);
}

const Array& Result::operator[](std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return outputs.at(static_cast<std::size_t>(found - names.begin()));
  throw std::invalid_argument(
      fmt::format("there is no output {}, only {}", name, fmt::join(names, ", ")));
}

struct Session::Parts {
  Parts(Graph its_graph, const Options& options)
      : graph(std::move(its_graph)),
        impl(detail::GraphImpl::of(graph)),
        runner(options.accelerator),
        executor(runner, heap, float_precision(options, runner.card().capabilities())) {
    static std::atomic<std::uint64_t> made = 0;
    identity = ++made;
    const tensor::Capabilities& capabilities = runner.card().capabilities();
    precision = options.precision.value_or(best_float(capabilities));
    if (precision == Precision::Int8 && !has_precision(capabilities, precision))
      throw OpenError(runner.afu(), "its capabilities lack the precision int8");
    const detail::Heap::Use use(heap);
    std::set<Operator*> attached;
    prepare(impl, options, attached);
    cached = detail::find_cached_inputs(impl);
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as bodies nest.
  void prepare(detail::GraphImpl& part, const Options& options, std::set<Operator*>& attached) {
    const tensor::Capabilities& capabilities = runner.card().capabilities();
    detail::fold_constants(part, capabilities);
    // Products at a precision that the card lacks are the host's, in float32.
    detail::store_weights(part, capabilities,
                          has_precision(capabilities, precision) ? precision : Precision::Float32);
    detail::with_context<ModelError>(
        "the constants", [&] { heap.adopt(part.constants, detail::kBytesWorthPages - 1); });
    for (detail::Node& node : part.nodes) {
      if (node.plugin && attached.insert(node.plugin.get()).second)
        node.plugin->attach(options.accelerator.card);
      for (detail::GraphImpl& body : node.bodies) prepare(body, options, attached);
    }
  }

  void use_cache(RunRequest& request, std::unique_ptr<detail::CachePages>& pages) const {
    if (cached.empty()) {
      throw InputError("the KvCache",
                       "the model has no past keys and values that it only appends to");
    }
    if (!pages) pages = std::make_unique<detail::CachePages>(detail::CachePages{identity, 0, {}});
    if (pages->session != identity) throw InputError("the KvCache", "it serves another session");
    pages->streams.resize(cached.size());
    request.pages = pages.get();
    request.cached = cached;
    for (const detail::CachedInput& each : cached) {
      request.specs[each.input] = {each.type, {1, each.heads, pages->length, each.width}};
    }
  }

  void feed(RunRequest& request, const Feeds& feeds) const {
    const auto is_cached = [&](std::size_t input) {
      return std::ranges::count(request.cached, input, &detail::CachedInput::input) > 0;
    };
    for (const auto& [name, array] : feeds) {
      const std::size_t input = port_named(impl.inputs, impl.input_places, name, "input");
      if (is_cached(input)) throw InputError("the input " + name, "the KvCache stands for it");
      if (!array) continue;
      detail::check_input(impl.inputs[input], array.spec());
      request.specs[input] = array.spec();
      const bool aligned =
          reinterpret_cast<std::uintptr_t>(array.data()) % size_of(array.type()) == 0;
      request.elements[input] = aligned ? array : array.copy_as(array.type());
    }
    std::vector<Port> missing;
    for (std::size_t input = 0; input < impl.inputs.size(); ++input) {
      if (!request.elements[input] && !is_cached(input)) missing.push_back(impl.inputs[input]);
    }
    if (!missing.empty())
      throw InputError("the inputs", "the model also needs " + names_of(missing));
  }

  void choose_outputs(RunRequest& request, const std::vector<std::string>& names) const {
    for (const std::string& name : names)
      request.outputs.push_back(port_named(impl.outputs, impl.output_places, name, "output"));
    for (std::size_t output = 0; names.empty() && output < impl.outputs.size(); ++output) {
      if (std::ranges::count(request.cached, output, &detail::CachedInput::output) == 0) {
        request.outputs.push_back(output);
      }
    }
  }

  detail::Heap heap;
  Graph graph;
  detail::GraphImpl& impl;
  std::uint64_t identity = 0;
  Precision precision = Precision::Float32;
  std::vector<detail::CachedInput> cached;
  std::mutex mutex;
  detail::Runner runner;
  detail::Executor executor;
};

Session::Session(Graph graph, const Options& options)
    : parts_(std::make_unique<Parts>(std::move(graph), options)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Session::Parts& Session::parts() const {
  if (!parts_) throw std::invalid_argument("this Session has been moved from");
  return *parts_;
}

const std::vector<Port>& Session::inputs() const { return parts().impl.inputs; }

const std::vector<Port>& Session::outputs() const { return parts().impl.outputs; }

std::vector<std::string> Session::cached_inputs() const {
  std::vector<std::string> names;
  for (const detail::CachedInput& each : parts().cached) names.push_back(inputs()[each.input].name);
  return names;
}

Precision Session::precision() const { return parts().precision; }

Report Session::plan(const std::vector<Spec>& inputs) {
  Parts& own = parts();
  const std::lock_guard lock(own.mutex);
  const detail::Heap::Use use(own.heap);
  const Plan& plan = own.executor.plan_for(own.impl, detail::request_for(own.impl, inputs));
  detail::require_whole(own.impl, plan.stop.get());
  return plan.empty_report(own.runner.afu());
}

Result Session::run(const Feeds& feeds, const RunOptions& options) {
  Parts& own = parts();
  const std::lock_guard lock(own.mutex);
  const detail::Heap::Use use(own.heap);
  RunRequest request{.specs = std::vector<Spec>(own.impl.inputs.size()),
                     .elements = std::vector<Array>(own.impl.inputs.size())};
  if (options.cache != nullptr) own.use_cache(request, options.cache->pages_);
  own.feed(request, feeds);
  own.choose_outputs(request, options.outputs);
  Result result = own.executor.run(own.impl, request, options);
  for (const std::size_t output : request.outputs)
    result.names.push_back(own.impl.outputs[output].name);
  return result;
}

Statistics Session::statistics() const {
  const std::lock_guard lock(parts().mutex);
  return parts().runner.statistics();
}

}  // namespace caper::graph
