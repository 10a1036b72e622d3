#pragma once

#include "afu/tensor/isa/plan/plan.hpp"

namespace caper::tensor::core {

/// Sums of rows that a table points to, as hdl/tensor/tensor_gather.sv cuts them.
class EmbeddingPlan final : public Plan {
 public:
  /// A step's dimensions.
  static constexpr std::size_t kBag = 3, kElement = 4, kEntry = 5;

  EmbeddingPlan(const Operation& its_operation, const MachineConfig& its_config);

  /// The tensor that has an element for each entry of each bag.
  [[nodiscard]] std::size_t entries() const;

 private:
  void describe(Index number, Step& step) override;

  Dims shape_ = kOnes;
  Grid grid_;
};

}  // namespace caper::tensor::core
