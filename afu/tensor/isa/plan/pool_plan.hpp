#pragma once

#include "afu/tensor/isa/plan/plan.hpp"

namespace caper::tensor::core {

/// Pooling, and the depthwise convolution, which weighs its window. A step's dimensions are the
/// output's.
class PoolPlan final : public Plan {
 public:
  PoolPlan(const Operation& its_operation, const MachineConfig& its_config);

  [[nodiscard]] Patch patch(const Step& step, std::size_t side) const;

 private:
  void describe(Index number, Step& step) override;

  Grid grid_;
};

}  // namespace caper::tensor::core
