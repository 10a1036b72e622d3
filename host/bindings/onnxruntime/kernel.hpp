#pragma once

#include <mutex>

#include "host/bindings/onnxruntime/fragment.hpp"

namespace caper::onnxruntime {

/// Of all the process's sessions so far. The cycles and the seconds are modelled.
struct Totals {
  std::uint64_t cycles = 0;
  double seconds = 0;
  std::uint64_t card_layers = 0;
  std::uint64_t host_layers = 0;
  std::uint64_t runs_handed_back = 0;
};

Totals totals();

/// One group of claimed nodes, on a card of its own.
class Kernel : public OrtNodeComputeInfo {
 public:
  Kernel(const Ort::ConstGraph& graph, const Ort::ConstNode& fused, const graph::Options& options,
         const OrtLogger& logger);

 private:
  void compute(Ort::KernelContext context);
  graph::Result run_on_card(Ort::KernelContext context);
  /// For what Caper turns out to refuse only once it sees the whole group, or the inputs.
  void hand_back(Ort::KernelContext context, const std::string& why);

  std::string name_;
  const OrtLogger& logger_;
  std::string model_;
  std::map<std::string, std::size_t> places_;  ///< Of the model's inputs, among the fused node's.
  std::vector<std::string> outputs_;
  std::optional<graph::Session> session_;
  std::string refusal_;  ///< Why there is no session.
  std::once_flag fallback_made_;
  Ort::Env environment_{nullptr};
  Ort::Session fallback_{nullptr};
};

}  // namespace caper::onnxruntime
