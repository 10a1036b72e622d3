#include "afu/tensor/isa/plan/attention_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "afu/tensor/work/work.hpp"

namespace caper::tensor::core {
namespace {

class AttentionWork final : public Work {
 public:
  AttentionWork(const AttentionPlan& plan, Workspace& workspace)
      : Work(plan, workspace),
        plan_(plan),
        // A tile of keys need not begin a panel, so its last may reach further.
        scores_pitch_(round_up(plan.keys() + kWidestPanel, kWidestPanel)),
        sums_pitch_(round_up(operation_.tensors[kOutput].shape[kColumn], kWidestPanel)) {}

  [[nodiscard]] InPlace in_place(const Step& /*step*/, std::size_t slot) const override {
    return slot < kMask ? in_place_for_array(slot) : InPlace::Never;
  }

  void load_pages(Stage& stage) override {
    const Step& step = stage.step;
    const std::size_t table = step.pass == 0 ? kKeyPages : kValuePages;
    const auto* pointers = reinterpret_cast<const std::uint64_t*>(stage.tiles[table]);
    const Index page_bytes = step.gather.each.bytes();
    std::byte* into = stage.gather.bytes(step.gather.count * page_bytes);
    for (Index page = 0; page < step.gather.count; ++page) {
      workspace_.tile_transfer.load(plan_.cached(step, tokens_in(step, page)),
                                    into + page * page_bytes, stage.loads,
                                    pointers[page * step.regions[table].local[kColumn]]);
    }
  }

  void use_array(Stage& stage) override {
    const Step& step = stage.step;
    const Index rows = step.extent[kRow];
    const Index count = step.extent[kColumn];
    const auto [cached, strides] = keys_or_values(stage);
    Multiplication task{};
    task.rows = rows;
    Dims a{0, 0, 0, rows * scores_pitch_, scores_pitch_, 1};
    if (step.pass == 0) {
      const StridedRegion& query = step.regions[kQuery];
      if (step.first)
        query_ =
            for_array(kQuery, stage.tiles[kQuery], query.elements, workspace_.staging[kQuery].wide);
      a = query.local;
      task.a = query_;
      task.sums = scores(step) + step.origin[kColumn];
      task.pitch = scores_pitch_;
      task.depth = operation_.tensors[kQuery].shape[kColumn];
      task.columns = count;
    } else {
      task.a = scores(step) + step.origin[kColumn];
      task.sums = sums(step);
      task.pitch = sums_pitch_;
      task.depth = count;
      task.columns = operation_.tensors[kOutput].shape[kColumn];
    }
    stage.a_rows.list({1, 1, rows}, {0, 0, a[kRow]});
    stage.a_taps.list({1, 1, task.depth}, {0, 0, a[kColumn]});
    stage.b_taps.list({1, 1, task.depth}, {0, 0, strides[step.pass == 0 ? kColumn : kRow]});
    task.a_rows = stage.a_rows.data();
    task.a_taps = stage.a_taps.data();
    task.b_taps = stage.b_taps.data();
    task.b_pitch = strides[step.pass == 0 ? kRow : kColumn];
    task.fresh = step.pass == 0 || step.first;
    for (Index head = 0; task.columns != 0 && head < step.extent[kHead]; ++head) {
      task.b =
          cached + (plan_.cached_head(step, head) - plan_.cached_head(step, 0)) * strides[kHead];
      workspace_.thread_pool.finish();
      start(task);
      task.a += a[kHead];
      task.sums += rows * task.pitch;
    }
  }

  void use_vector(Stage& stage) override {
    const Step& step = stage.step;
    if (!step.last) return;
    if (step.pass == 0) return softmax_scores(stage);
    const Index rows = step.extent[kRow];
    const Dims extent{
        1, 1, 1, step.extent[kHead], rows, operation_.tensors[kOutput].shape[kColumn]};
    const Dims& local = step.regions[kOutput].local;
    const Dims strides = local[kColumn] == 1 ? local : dense_strides(extent);
    float* const out = results(stage, kOutput, strides);
    static constexpr Operation kPlain{};
    for (Index head = 0; head < extent[kHead]; ++head) {
      kernels_.finish(kPlain,
                      {sums(step) + head * rows * sums_pitch_, sums_pitch_, nullptr, 0,
                       out + head * strides[kHead], strides[kRow], rows, extent[kColumn], false});
    }
    deliver(stage, kOutput, extent, strides);
  }

 private:
  float* scores(const Step& step) {
    return workspace_.sums[0].floats(step.extent[kHead] * step.extent[kRow] * scores_pitch_);
  }
  float* sums(const Step& step) {
    return workspace_.sums[1].floats(step.extent[kHead] * step.extent[kRow] * sums_pitch_);
  }

  [[nodiscard]] Index tokens_in(const Step& step, Index page) const {
    const Index whole = operation_.tensors[kKey].shape[kRow];
    return std::min(whole, step.extent[kColumn] - page * whole);
  }

  /// With their strides.
  std::pair<const float*, Dims> keys_or_values(Stage& stage) {
    const Step& step = stage.step;
    const std::size_t slot = step.pass == 0 ? kKey : kValue;
    Buffer& wide = workspace_.staging[slot].wide;
    if (!plan_.paged() || step.gather.count == 1) {
      const StridedRegion& region = plan_.paged() ? step.gather.each : step.regions[slot];
      return {for_array(slot, plan_.paged() ? stage.gather.data() : stage.tiles[slot],
                        region.elements, wide),
              region.local};
    }
    const View& layout = operation_.tensors[slot];
    const Index heads =
        plan_.cached_head(step, step.extent[kHead] - 1) - plan_.cached_head(step, 0) + 1;
    const Index width = layout.shape[kColumn];
    const Dims strides{0, 0, 0, step.extent[kColumn] * width, width, 1};
    float* joined = workspace_.staging[slot].arranged.floats(heads * strides[kHead]);
    for (Index page = 0; page < step.gather.count; ++page) {
      const StridedRegion region = plan_.cached(step, tokens_in(step, page));
      const std::byte* tile = stage.gather.data() + page * step.gather.each.bytes();
      rearrange(kernels_, for_array(slot, tile, region.elements, wide), region.local,
                joined + page * layout.shape[kRow] * width, strides,
                {1, 1, 1, heads, tokens_in(step, page), width});
    }
    return {joined, strides};
  }

  /// Turns each row of scores into the weights of the values.
  void softmax_scores(const Stage& stage) {
    const Step& step = stage.step;
    const Index heads = step.extent[kHead], rows = step.extent[kRow], keys = plan_.keys();
    const Dims& local = step.regions[kMask].local;
    const Dims extent{1, 1, 1, local[kHead] == 0 ? 1 : heads, local[kRow] == 0 ? 1 : rows, keys};
    const Dims strides = dense_strides(extent);
    const float* masks =
        operation_.tensors[kMask] ? arranged(stage, kMask, extent, strides) : nullptr;
    const Index later_queries = operation_.tensors[kQuery].shape[kRow] - 1 - step.origin[kRow];
    for (Index head = 0; head < heads; ++head) {
      kernels_.weigh({scores(step) + head * rows * scores_pitch_, scores_pitch_,
                      masks != nullptr ? masks + head * strides[kHead] : nullptr, strides[kRow],
                      rows, keys, operation_.has(kCausal) ? keys - later_queries : keys,
                      operation_.alpha, operation_.mode == kDropsNan});
    }
    if (config_.precision == Precision::BFloat16)
      kernels_.round(scores(step), {}, config_.precision, scores(step),
                     heads * rows * scores_pitch_);
  }

  const AttentionPlan& plan_;
  Index scores_pitch_;
  Index sums_pitch_;
  const float* query_ = nullptr;
};

}  // namespace

std::unique_ptr<Work> attention_work(const Plan& plan, Workspace& workspace) {
  return std::make_unique<AttentionWork>(static_cast<const AttentionPlan&>(plan), workspace);
}

}  // namespace caper::tensor::core
