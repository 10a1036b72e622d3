#include "host/libs/graph/executor.hpp"

#include <algorithm>

#include "host/libs/graph/control_flow.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

void append(Report& total, Report part) {
  std::ranges::move(part.layers, std::back_inserter(total.layers));
  total.lists += part.lists;
  total.intermediate_bytes = std::max(total.intermediate_bytes, part.intermediate_bytes);
  total.bytes_without_reuse += part.bytes_without_reuse;
  total.cycles += part.cycles;
  total.seconds += part.seconds;
  total.bytes_read += part.bytes_read;
  total.bytes_written += part.bytes_written;
  total.host_layers += part.host_layers;
  total.host_seconds += part.host_seconds;
}

/// Sums the layers that a loop runs again, so that its report does not grow.
class LoopReport {
 public:
  void add(Report part) {
    std::map<std::string, int> repeats;
    part.host_layers = 0;
    for (Layer& layer : std::exchange(part.layers, {})) {
      const std::string name = fmt::format("{} {} {}", layer.name, layer.operation, layer.place);
      const auto [entry, is_new] = rows_.try_emplace({name, repeats[name]++}, total.layers.size());
      if (is_new) {
        part.host_layers += layer.place == "host" ? 1 : 0;
        total.layers.push_back(std::move(layer));
      } else {
        add_to(total.layers[entry->second], layer);
      }
    }
    append(total, std::move(part));
  }

  Report total;

 private:
  static void add_to(Layer& sum, const Layer& layer) {
    sum.cycles += layer.cycles;
    sum.bytes += layer.bytes;
    sum.host_seconds += layer.host_seconds;
    sum.multiply_adds += layer.multiply_adds;
    if (sum.cycles == 0) return;
    sum.utilisation += (layer.utilisation - sum.utilisation) * static_cast<double>(layer.cycles) /
                       static_cast<double>(sum.cycles);
  }

  std::map<std::pair<std::string, int>, std::size_t> rows_;
};

/// What a stage that has run leaves for later nodes, by value.
std::map<Index, Array> carried_arrays(const Stop& stop, const Program& program,
                                      const RunRequest& request, const Result& result) {
  std::map<Index, Array> arrays;
  for (auto [value, view] : stop.carried) {
    const Buffer& buffer = program.buffer_of(view);
    const Array& whole = (buffer.kind == Buffer::Kind::Input ? request.elements : result.outputs)
                             .at(static_cast<std::size_t>(buffer.place));
    view.base = static_cast<std::byte*>(whole.data());
    arrays[value] = view.array(whole.owner());
  }
  return arrays;
}

}  // namespace

Plan& Executor::plan_for(const GraphImpl& impl, const RunRequest& request) {
  std::list<Plan>& plans = plans_[{&impl, request.first_node()}];
  const auto fitting = std::ranges::find_if(
      plans, [&](const Plan& plan) { return plan.reusable && plan.fits(request); });
  if (fitting != plans.end()) {
    plans.splice(plans.begin(), plans, fitting);
    return plans.front();
  }
  plans.remove_if([](const Plan& plan) { return !plan.reusable; });
  if (plans.size() >= kPlansKept) plans.pop_back();
  return plans.emplace_front(impl, request, Target(runner_.card(), precision_));
}

// NOLINTNEXTLINE(misc-no-recursion): the importer limits how deep bodies nest.
Result Executor::run(const GraphImpl& impl, RunRequest request, const RunOptions& options) {
  Report report;
  std::optional<Index> length;
  while (true) {
    Plan& plan = plan_for(impl, request);
    if (!plan.program.paged.empty()) length = length_after(plan.program);
    Result result = runner_.run(plan, request, options, heap_);
    if (!plan.stop) {
      if (length) request.pages->length = *length;
      if (!request.after) return result;
      append(report, std::exchange(result.report, {}));
      result.report = std::move(report);
      return result;
    }
    append(report, std::move(result.report));
    const Stop& stop = *plan.stop;
    std::map<Index, Array> carried = carried_arrays(stop, plan.program, request, result);
    if (const Node& node = impl.nodes[stop.node]; !node.bodies.empty()) {
      std::vector<Array> inputs;
      inputs.reserve(node.inputs.size());
      for (const Index value : node.inputs) {
        inputs.push_back(carried.contains(value)          ? carried[value]
                         : stop.constants.contains(value) ? stop.constants.at(value)
                                                          : impl.constant_at(value));
      }
      const std::vector<Array> outputs = run_bodies(node, inputs, options, report);
      for (std::size_t i = 0; i < node.outputs.size(); ++i)
        carried[node.outputs[i]] = outputs.at(i);
    }
    request.after = plan.stop;
    request.carried.clear();
    request.specs.resize(impl.inputs.size());
    request.elements.resize(impl.inputs.size());
    for (const auto& [value, array] : carried) {
      request.carried.push_back(value);
      request.specs.push_back(array.spec());
      request.elements.push_back(array);
    }
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
std::vector<Array> Executor::run_bodies(const Node& node, const std::vector<Array>& inputs,
                                        const RunOptions& options, Report& report) {
  LoopReport passes;
  // NOLINTNEXTLINE(misc-no-recursion)
  const auto run_body = [&](const GraphImpl& body, std::vector<Array> arrays) {
    RunRequest request{.elements = std::move(arrays)};
    for (const Array& array : request.elements) request.specs.push_back(array.spec());
    for (std::size_t i = 0; i < body.outputs.size(); ++i) request.outputs.push_back(i);
    Result result = run(body, std::move(request), options);
    passes.add(std::move(result.report));
    return result.outputs;
  };
  std::vector<Array> outputs = run_control_flow(node, inputs, run_body);
  append(report, std::move(passes.total));
  return outputs;
}

}  // namespace caper::graph::detail
