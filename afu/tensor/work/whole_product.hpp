#pragma once

#include "afu/tensor/isa/plan/product_plan.hpp"
#include "afu/tensor/work/work.hpp"

namespace caper::tensor::core {

/// A product's arithmetic as one tile in the program's memory, for fast speed. The scratchpad's
/// tiles cut across the weights' rows, and the host reads those at half its speed. Each sum is one
/// chain in the order of depth however it is tiled, so the bits are the same.
class WholeProduct {
 public:
  /// Null if it would not pay, or its tensors can't all be used in place.
  static std::unique_ptr<WholeProduct> of(const Operation& operation, const Plan& tiled,
                                          Workspace& workspace, Stage& stage);

  WholeProduct(const Operation& operation, const MachineConfig& unbounded, Workspace& workspace,
               Stage& stage);

  /// Leaves the thread pool at work, so that the tiles can be timed meanwhile.
  void begin();
  /// False if it met a bad address.
  [[nodiscard]] bool end();

 private:
  [[nodiscard]] bool is_suitable() const;

  ProductPlan plan_;
  Workspace& workspace_;
  Stage& stage_;
  std::unique_ptr<Work> work_;
};

}  // namespace caper::tensor::core
