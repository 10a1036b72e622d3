#pragma once

#include "afu/tensor/isa/plan/plan.hpp"

namespace caper::tensor::core {

/// Element-wise operations: one output, and inputs that are broadcast to its shape.
class MapPlan final : public Plan {
 public:
  MapPlan(const Operation& its_operation, const MachineConfig& its_config);

  /// The tensors before this slot are present.
  [[nodiscard]] std::size_t slots() const { return slots_; }

 private:
  void follow_output();
  [[nodiscard]] bool transposes() const;
  void describe(Index number, Step& step) override;

  std::size_t slots_ = 0;
  Dims shape_{};
  Grid grid_;
};

}  // namespace caper::tensor::core
