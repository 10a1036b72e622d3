// Runs a graph as a series of plans. One plan ends, and the next is made, wherever a shape or a
// branch depends on what was computed.
#pragma once

#include <list>

#include "host/libs/graph/runner.hpp"

namespace caper::graph::detail {

class Executor {
 public:
  /// `precision` is of the products whose operands are floats.
  Executor(Runner& runner, Heap& heap, Precision precision)
      : runner_(runner), heap_(heap), precision_(precision) {}

  /// The graph must outlive the executor.
  Plan& plan_for(const GraphImpl& impl, const RunRequest& request);
  /// Gives all but the outputs' names.
  Result run(const GraphImpl& impl, RunRequest request, const RunOptions& options);

 private:
  static constexpr std::size_t kPlansKept = 16;

  /// If, Loop or Scan.
  std::vector<Array> run_bodies(const Node& node, const std::vector<Array>& inputs,
                                const RunOptions& options, Report& report);

  Runner& runner_;
  Heap& heap_;
  Precision precision_;
  /// By graph and first node, with the latest first.
  std::map<std::pair<const GraphImpl*, std::size_t>, std::list<Plan>> plans_;
};

}  // namespace caper::graph::detail
