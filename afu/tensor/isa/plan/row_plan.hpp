#pragma once

#include "afu/tensor/isa/plan/plan.hpp"

namespace caper::tensor::core {

/// Operations on whole rows, which are the last `axes` dimensions. A row that is too long for the
/// scratchpad is read once for each pass, in pieces.
class RowPlan final : public Plan {
 public:
  RowPlan(const Operation& its_operation, const MachineConfig& its_config);

  [[nodiscard]] std::size_t first_row_axis() const { return kRank - operation.axes; }
  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] int passes() const { return passes_; }
  /// If so, one step makes all of the passes.
  [[nodiscard]] bool holds_rows() const { return pieces_ == 1; }
  /// Whether the output has one element for a row.
  [[nodiscard]] bool reduces() const;
  [[nodiscard]] Index steps_in_chain() const override {
    return holds_rows() ? 1 : pieces_ * passes_;
  }

 private:
  void pair_halves();
  [[nodiscard]] Dims choose_tile() const;
  void describe(Index number, Step& step) override;

  Dims shape_{};
  Grid grid_;
  Index pieces_ = 1;
  int passes_ = 1;
};

constexpr bool reduces_rows(Feature code) {
  return (code >= Feature::Distance && code <= Feature::ReduceExtreme) ||
         code == Feature::Calibrate;
}

}  // namespace caper::tensor::core
