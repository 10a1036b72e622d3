#include <cmath>

#include "afu/tensor/isa/plan/row_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "afu/tensor/work/work.hpp"

namespace caper::tensor::core {
namespace {

class RowWork final : public Work {
 public:
  RowWork(const RowPlan& plan, Workspace& workspace)
      : Work(plan, workspace), plan_(plan), split_(plan.first_row_axis()) {}

  [[nodiscard]] InPlace in_place(const Step& step, std::size_t slot) const override {
    // It reads each half of a row after it has written the other, and the output may be the input.
    if (operation_.code == Feature::Rotary && slot == kOutput) return InPlace::Never;
    const Index row =
        operation_.code == Feature::Rotary ? step.extent[kColumn] : product(step.extent, split_);
    return row % kWidestVector == 0 ? InPlace::Dense : InPlace::Never;
  }

  void use_vector(Stage& stage) override {
    const Step& step = stage.step;
    const Dims strides = dense_strides(step.extent);
    const Index rows = product(step.extent, 0, split_);
    const Index count = product(step.extent, split_);
    const int last_pass = plan_.holds_rows() ? plan_.passes() - 1 : step.pass;
    const bool ending = last_pass + 1 == plan_.passes();
    const bool writes = ending && !plan_.reduces();

    const float* x = arranged(stage, kInput, step.extent, strides);
    const Operand second = ending ? operand(stage, 2) : Operand{};
    const Operand third = ending ? operand(stage, 3) : Operand{};
    float* out = writes ? results(stage, kOutput, strides) : nullptr;
    Index begin = 0;
    for (std::size_t axis = split_; axis < kRank; ++axis) {
      begin = begin * plan_.shape()[axis] + step.origin[axis];
    }
    workspace_.rows.resize(std::max(workspace_.rows.size(), static_cast<std::size_t>(rows)));
    const Index length = product(plan_.shape(), split_);
    for (Index row = 0; row < rows; ++row) {
      const RowPiece piece{
          x + row * count, second.row(row), third.row(row), writes ? out + row * count : nullptr,
          begin,           count,           length};
      for (int pass = step.pass; pass <= last_pass; ++pass) {
        kernels_.row_pass(operation_, pass, piece, workspace_.rows[static_cast<std::size_t>(row)]);
      }
    }
    if (writes) {
      deliver(stage, kOutput, step.extent, strides);
    } else if (step.stores != 0) {
      report(stage);
    }
  }

 private:
  struct Operand {
    const float* values = nullptr;
    Index pitch = 0;

    [[nodiscard]] const float* row(Index number) const { return values + number * pitch; }
  };

  Operand operand(const Stage& stage, std::size_t slot) {
    if (!operation_.tensors[slot] || operation_.code == Feature::Moments ||
        operation_.code == Feature::Calibrate)
      return {};
    const Dims& local = stage.step.regions[slot].local;
    const auto outer = static_cast<Index>(split_);
    const bool one_row = std::count(local.begin(), local.begin() + outer, 0) == outer;
    Dims extent = stage.step.extent;
    if (one_row) std::fill_n(extent.begin(), outer, 1);
    return {arranged(stage, slot, extent, dense_strides(extent)),
            one_row ? 0 : product(extent, split_)};
  }

  /// Gives each row's one result.
  void report(Stage& stage) {
    Dims extent = stage.step.extent;
    std::fill(extent.begin() + static_cast<Index>(split_), extent.end(), 1);
    const Dims strides = dense_strides(extent);
    const std::span rows =
        std::span(workspace_.rows).first(static_cast<std::size_t>(product(extent)));
    const auto put = [&](std::size_t slot, float RowState::* result) {
      std::ranges::transform(rows, results(stage, slot, strides), [&](const RowState& row) {
        return std::isnan(row.*result) ? std::numeric_limits<float>::quiet_NaN() : row.*result;
      });
      deliver(stage, slot, extent, strides);
    };
    const auto put_indices = [&]<typename Integer>(Integer) {
      auto* indices = reinterpret_cast<Integer*>(
          workspace_.staging[kOutput].arranged.bytes(product(extent) * Index{sizeof(Integer)}));
      std::ranges::transform(rows, indices,
                             [](const RowState& row) { return static_cast<Integer>(row.index); });
      rearrange(kernels_, indices, strides, stage.tiles[kOutput], stage.step.regions[kOutput].local,
                extent, sizeof(Integer));
    };
    const DataType type = operation_.tensors[kOutput].type;
    if (type == DataType::Int32) return put_indices(std::int32_t{});
    if (type == DataType::Int64) return put_indices(std::int64_t{});
    if (operation_.code == Feature::Calibrate) {
      for (RowState& row : rows) {
        const float span = row.factor - row.centre;
        row.factor = span == 0 ? 1 : span / 255;
        row.centre = -row.centre / row.factor;
      }
      put(kOutput, &RowState::factor);
      return put(kZeroPoint, &RowState::centre);
    }
    put(kOutput, &RowState::centre);
    if (operation_.code == Feature::Moments) put(kVariance, &RowState::factor);
  }

  const RowPlan& plan_;
  std::size_t split_;
};

}  // namespace

std::unique_ptr<Work> row_work(const Plan& plan, Workspace& workspace) {
  return std::make_unique<RowWork>(static_cast<const RowPlan&>(plan), workspace);
}

}  // namespace caper::tensor::core
