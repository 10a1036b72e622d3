#pragma once

#include "afu/tensor/isa/plan/plan.hpp"

namespace caper::tensor::core {

/// For each tile of heads and queries: pass 0 goes through the keys and ends with the softmax, and
/// pass 1 goes through the values. The scores never leave the scratchpad.
///
/// A step's dimensions are the output's, but that the last counts keys.
class AttentionPlan final : public Plan {
 public:
  AttentionPlan(const Operation& its_operation, const MachineConfig& its_config);

  [[nodiscard]] bool paged() const { return operation.code == Feature::PagedAttention; }
  [[nodiscard]] Index keys() const { return keys_; }
  [[nodiscard]] Index steps_in_chain() const override { return 2 * grid_.counts()[kColumn]; }
  /// The head of the keys or values that serves one of the step's, which count from 0.
  [[nodiscard]] Index cached_head(const Step& step, Index head) const;
  /// The step's keys or values, or `count` of them from the start of a page.
  [[nodiscard]] StridedRegion cached(const Step& step, Index count) const;

 private:
  void describe(Index number, Step& step) override;

  Index keys_ = 0;
  Grid grid_;
};

}  // namespace caper::tensor::core
