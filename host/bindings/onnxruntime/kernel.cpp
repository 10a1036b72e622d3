#include "host/bindings/onnxruntime/kernel.hpp"

#include <fmt/format.h>

#include <cstring>

namespace caper::onnxruntime {
namespace {

std::mutex totals_mutex;
Totals totals_so_far;

void deliver(Ort::KernelContext context, std::size_t output, const graph::Shape& shape,
             const void* data, std::size_t bytes) {
  Ort::UnownedValue tensor = context.GetOutput(output, shape);
  if (!tensor || bytes == 0) return;
  if (tensor.GetTensorSizeInBytes() != bytes)
    throw std::logic_error("an output of Caper's has another type than the model says");
  std::memcpy(tensor.GetTensorMutableRawData(), data, bytes);
}

}  // namespace

Totals totals() {
  const std::lock_guard lock(totals_mutex);
  return totals_so_far;
}

Kernel::Kernel(const Ort::ConstGraph& graph, const Ort::ConstNode& fused,
               const graph::Options& options, const OrtLogger& logger)
    : OrtNodeComputeInfo{}, name_(fused.GetName()), logger_(logger) {
  ort_version_supported = kApiVersion;
  CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = self;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return as_status([&] { own<Kernel>(self).compute(Ort::KernelContext(context)); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};

  const Fragment fragment(graph, graph.GetNodes(), fused.GetOutputs());
  model_ = fragment.model;
  std::map<std::string, std::size_t> given;
  for (const Ort::ConstValueInfo& value : fused.GetInputs())
    given.emplace(value.GetName(), given.size());
  for (const Ort::ConstValueInfo& value : fragment.inputs)
    places_[value.GetName()] = given.at(value.GetName());
  for (const Ort::ConstValueInfo& value : fused.GetOutputs()) outputs_.push_back(value.GetName());
  try {
    session_.emplace(fragment.import(true), options);
  } catch (const Error& refusal) {
    refusal_ = refusal.what();
  }
}

graph::Result Kernel::run_on_card(Ort::KernelContext context) {
  if (!session_) throw graph::ModelError("its model", refusal_);
  graph::Feeds feeds;
  for (const graph::Port& port : session_->inputs()) {
    feeds[port.name] = borrow(context.GetInput(places_.at(port.name)));
  }
  graph::Result result = session_->run(feeds);
  const graph::Report& report = result.report;
  log(logger_, ORT_LOGGING_LEVEL_INFO,
      fmt::format("{}: {} modelled cycles, which is {}", name_, report.cycles, report.latency()));
  const std::lock_guard lock(totals_mutex);
  totals_so_far.cycles += report.cycles;
  totals_so_far.seconds += report.seconds;
  totals_so_far.host_layers += static_cast<std::uint64_t>(report.host_layers);
  totals_so_far.card_layers += report.layers.size() - static_cast<std::size_t>(report.host_layers);
  return result;
}

void Kernel::compute(Ort::KernelContext context) {
  // ONNX Runtime keeps nodes whose results nothing reads, and a group may have no others.
  if (outputs_.empty()) return;
  graph::Result result;
  try {
    result = run_on_card(context);
  } catch (const graph::ModelError& refusal) {
    return hand_back(context, refusal.what());
  } catch (const graph::InputError& refusal) {
    return hand_back(context, refusal.what());
  } catch (const std::invalid_argument& refusal) {
    return hand_back(context, refusal.what());
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const graph::Array& array = result.outputs.at(i);
    deliver(context, i, array.shape(), array.data(),
            static_cast<std::size_t>(array.size()) * graph::size_of(array.type()));
  }
}

void Kernel::hand_back(Ort::KernelContext context, const std::string& why) {
  std::call_once(fallback_made_, [&] {
    log(logger_, ORT_LOGGING_LEVEL_WARNING,
        fmt::format("{} runs on ONNX Runtime's CPU provider, with no modelled time: {}", name_,
                    why));
    // There is one environment in a process, so this is the program's own.
    environment_ = Ort::Env();
    fallback_ = Ort::Session(environment_, model_.data(), model_.size(), Ort::SessionOptions());
  });
  std::vector<const char*> input_names;
  std::vector<const OrtValue*> inputs;
  for (const auto& [name, place] : places_) {
    input_names.push_back(name.c_str());
    inputs.push_back(context.GetInput(place));
  }
  std::vector<const char*> output_names;
  output_names.reserve(outputs_.size());
  for (const std::string& name : outputs_) output_names.push_back(name.c_str());
  std::vector<OrtValue*> made(outputs_.size());
  Ort::ThrowOnError(Ort::GetApi().Run(fallback_, nullptr, input_names.data(), inputs.data(),
                                      inputs.size(), output_names.data(), made.size(),
                                      made.data()));
  const std::vector<Ort::Value> results(made.begin(), made.end());
  for (std::size_t i = 0; i < results.size(); ++i) {
    deliver(context, i, results[i].GetTensorTypeAndShapeInfo().GetShape(),
            results[i].GetTensorRawData(), results[i].GetTensorSizeInBytes());
  }
  const std::lock_guard lock(totals_mutex);
  ++totals_so_far.runs_handed_back;
}

}  // namespace caper::onnxruntime
