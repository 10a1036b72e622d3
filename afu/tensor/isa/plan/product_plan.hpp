#pragma once

#include "afu/tensor/isa/plan/plan.hpp"

namespace caper::tensor::core {

/// Matrix multiplies and convolutions, as hdl/tensor/tensor_tiler.sv cuts them. A multiply is a
/// convolution of one row of pixels with a kernel of one tap.
///
/// A step's dimensions are these four. The regions have those of an image, or of a kernel.
class ProductPlan final : public Plan {
 public:
  static constexpr std::size_t kDown = 2, kAcross = 3, kFilter = 4, kDepth = 5;

  ProductPlan(const Operation& its_operation, const MachineConfig& its_config);

  [[nodiscard]] Patch patch(const Step& step, std::size_t side) const;
  [[nodiscard]] Index steps_in_chain() const override { return grid_.counts()[kDepth]; }
  /// There is a product of this shape for each matrix of a stack, or each group of each image.
  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] Index batches() const { return product(batches_); }
  /// Describes a step of any origin and extent, which the caller has set.
  void describe_tile(Index batch, Step& step);

 private:
  void arrange_matmul();
  void arrange_convolution();
  [[nodiscard]] Dims choose_tile() const;
  void describe(Index number, Step& step) override;
  void load_scales(Step& step);
  [[nodiscard]] StridedRegion region(std::size_t slot, Index batch, const Dims& origin,
                                     const Dims& extent) const;

  Dims batches_ = kOnes;
  std::array<Dims, kCommonSlots> batch_strides_{};
  Dims shape_ = kOnes;
  Grid grid_;
};

}  // namespace caper::tensor::core
