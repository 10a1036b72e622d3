
#include "afu/kit/in_place.hpp"
#include "afu/tensor/isa/plan/embedding_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "afu/tensor/work/work.hpp"
#include "psl_model/interface/protocol.hpp"

namespace caper::tensor::core {
namespace {

class EmbeddingWork final : public Work {
 public:
  EmbeddingWork(const EmbeddingPlan& plan, Workspace& workspace)
      : Work(plan, workspace), entries_(plan.entries()) {}

  afu::Task<> follow_pointers(Stage& stage) override {
    const Gather& rows = stage.step.gather;
    auto* pointers = reinterpret_cast<std::uint64_t*>(stage.pointers.bytes(rows.count * 8));
    const View& table = operation_.tensors[kTable];
    for (Index entry = 0; entry < rows.count; ++entry) {
      const Index value = entry_of(stage, entry);
      pointers[entry] = rows.indexed ? 0 : static_cast<std::uint64_t>(value);
      if (!rows.indexed || value < 0) continue;
      if (value >= table.shape[kColumn]) throw BadIndex();
      workspace_.tile_transfer.load(StridedRegion(table, {0, 0, 0, 0, 0, value}, kOnes),
                                    reinterpret_cast<std::byte*>(pointers + entry), stage.loads);
    }
    co_await stage.loads.wait_all();
    std::byte* into = stage.gather.bytes(rows.count * rows.each.bytes());
    for (Index entry = 0; entry < rows.count; ++entry) {
      if (pointers[entry] == 0) continue;
      // Fast speed's formula books all of the rows at once.
      if (!afu::is_fast()) {
        co_await stage.loads.wait_all_but(rows_in_ring(rows.each, pointers[entry]));
      }
      workspace_.tile_transfer.load(rows.each, into + entry * rows.each.bytes(), stage.loads,
                                    pointers[entry]);
    }
  }

  void use_array(Stage& stage) override {
    const Step& step = stage.step;
    const StridedRegion& each = step.gather.each;
    const Index width = step.extent[EmbeddingPlan::kElement];
    const Index count = step.extent[EmbeddingPlan::kBag] * width;
    float* sums = workspace_.sums[added_ % 2].floats(count);
    if (step.first) std::fill_n(sums, count, 0.0F);
    if (step.last) ++added_;
    const auto* pointers = reinterpret_cast<const std::uint64_t*>(stage.pointers.data());
    for (Index entry = 0; entry < step.gather.count; ++entry) {
      if (pointers[entry] == 0) continue;
      const float* row = widened(kRowLayout, stage.gather.data() + entry * each.bytes(),
                                 each.elements, workspace_.staging[kRowLayout].wide);
      float* bag = sums + entry / step.extent[EmbeddingPlan::kEntry] * width;
      for (Index i = 0; i < width; ++i) bag[i] += row[each.elements == 1 ? 0 : i];
    }
  }

  void use_vector(Stage& stage) override {
    const Step& step = stage.step;
    if (!step.last) return;
    const Dims extent{
        1, 1, 1, 1, step.extent[EmbeddingPlan::kBag], step.extent[EmbeddingPlan::kElement]};
    const Dims strides = dense_strides(extent);
    kernels_.finish(operation_, {.sums = workspace_.sums[finished_++ % 2].floats(product(extent)),
                                 .pitch = 0,
                                 .bias = nullptr,
                                 .bias_pitch = 0,
                                 .out = results(stage, kOutput, strides),
                                 .out_pitch = 0,
                                 .rows = 1,
                                 .columns = product(extent),
                                 .integer = false});
    deliver(stage, kOutput, extent, strides);
  }

 private:
  /// The RTL retires lines in order, so only this many rows can be requested behind one that
  /// waits for a table walk.
  static std::size_t rows_in_ring(const StridedRegion& row, std::uint64_t pointer) {
    constexpr std::size_t kRingLines = 127;
    const std::size_t end =
        psl::offset_in_line(pointer + row.address) + static_cast<std::size_t>(row.bytes());
    return kRingLines / std::max<std::size_t>((end + psl::kLineBytes - 1) / psl::kLineBytes, 1) + 1;
  }

  [[nodiscard]] Index entry_of(const Stage& stage, Index entry) const {
    const Index in_a_bag = stage.step.extent[EmbeddingPlan::kEntry];
    const Index at =
        dot({0, 0, 0, 0, entry / in_a_bag, entry % in_a_bag}, stage.step.regions[entries_].local);
    const std::byte* tile = stage.tiles[entries_];
    return operation_.tensors[entries_].type == DataType::Int32
               ? reinterpret_cast<const std::int32_t*>(tile)[at]
               : reinterpret_cast<const Index*>(tile)[at];
  }

  std::size_t entries_;
  std::size_t added_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace

std::unique_ptr<Work> embedding_work(const Plan& plan, Workspace& workspace) {
  return std::make_unique<EmbeddingWork>(static_cast<const EmbeddingPlan&>(plan), workspace);
}

}  // namespace caper::tensor::core
