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
  /// A tile that fits, whose pixels are only cut once it has no more than so many channels.
  [[nodiscard]] Dims tile_with(Index channels) const;
  /// About how many cross the link for the whole operation.
  [[nodiscard]] double lines_moved(const Dims& tile) const;
  void describe(Index number, Step& step) override;

  Grid grid_;
};

}  // namespace caper::tensor::core
