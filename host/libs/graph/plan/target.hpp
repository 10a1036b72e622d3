// Steps as the accelerator's operations.
#pragma once

#include "host/libs/graph/plan/program.hpp"

namespace caper::graph::detail {

/// The card that is planned for, or none.
class Target {
 public:
  Target() = default;
  /// `precision` is of the products whose operands are floats.
  Target(const tensor::Accelerator& card, Precision precision)
      : card_(&card), precision_(precision) {}

  /// Fills in the step's precision, and why it must run on the host if it must.
  void place(Step& step) const;
  [[nodiscard]] bool accepts(const Step& step) const { return refusal_of(step).empty(); }
  [[nodiscard]] bool has(tensor::Feature feature) const {
    return card_ != nullptr && card_->capabilities().has(feature);
  }

 private:
  [[nodiscard]] std::optional<Precision> precision_for(const Step& step) const;
  [[nodiscard]] std::string refusal_of(const Step& step) const;

  const tensor::Accelerator* card_ = nullptr;
  Precision precision_ = Precision::Float32;
};

/// For a step that was placed on the card, with its views bound.
tensor::Operation operation_for(const Step& step, Views in, Views out);

}  // namespace caper::graph::detail
