// softmax(scale * q * k' + masks) * v, however its masks and scales were written.
#include <cmath>

#include "host/libs/graph/plan/passes.hpp"
#include "host/libs/graph/plan/use_def.hpp"

namespace caper::graph::detail {
namespace {

/// The steps from the softmax back to the product of queries and keys.
struct Scores {
  const Step* product = nullptr;
  double scale = 1;
  /// With the scores' slot, in the order in which they are applied.
  std::vector<std::pair<const Step*, std::size_t>> masks;
};

class AttentionFuser {
 public:
  explicit AttentionFuser(Tracer& tracer) : tracer_(tracer), use_def_(tracer.program) {}

  /// Adds the steps that take its place, if it ends the pattern and the card has attention.
  bool fuse(const Step& last) {
    if (!is_plain_product(last) || last.input(kBias) || last.factor != 1) return false;
    Step step{.kind = Kind::Attention, .out = last.out};
    const Step* softmax = softmax_giving(last.in[kA], step.drop_nan);
    if (softmax == nullptr) return false;
    const Scores scores = scores_in(softmax->in[0], kMostStepsOnScores);
    if (scores.product == nullptr || scores.product->out[0].shape != last.in[kA].shape)
      return false;
    step.factor = scores.scale;
    step.in = {source_of(scores.product->in[kA], &step.factor),
               source_of(scores.product->in[kB], &step.factor).transposed(),
               source_of(last.in[kB], nullptr)};
    share_heads(step);
    tracer_.begin(softmax->layer, "Mask");
    step.in.push_back(mask_of(scores));
    if (const std::optional<Step> paged = in_pages(step)) {
      tracer_.begin(softmax->layer, "PagedAttention");
      if (tracer_.try_emit(*paged)) return true;
    }
    tracer_.begin(softmax->layer, "Attention");
    return tracer_.try_emit(step);
  }

 private:
  static constexpr int kMostStepsOnScores = 6;

  static bool is_plain_product(const Step& step) {
    return step.kind == Kind::Matmul && !step.relu && is_card_float(step.in[kA].type) &&
           step.in[kA].type == step.in[kB].type;
  }

  static bool is_cast(const Step* step) {
    return step != nullptr && step->kind == Kind::Copy && is_card_float(step->in[0].type) &&
           is_card_float(step->out[0].type);
  }

  /// What the step multiplies its operand in `slot` by, if that is all that it does, and else 0.
  [[nodiscard]] double factor_in(const Step& step, std::size_t& slot) const {
    if (!step.is(Function::Multiply) && !step.is(Function::Divide)) return 0;
    slot = step.is(Function::Multiply) && use_def_.scalar(step.in[0]) ? 1 : 0;
    const double number = use_def_.scalar(step.in[1 - slot]).value_or(0);
    if (!std::isnormal(number) || step.in[slot].type != step.out[0].type) return 0;
    return step.is(Function::Divide) ? 1 / number : number;
  }

  /// Whether it is Where(IsNaN(x), 0, x), and nothing else reads x.
  [[nodiscard]] bool is_nan_guard(const Step* step) const {
    if (step == nullptr || !step->is(Function::Where) || use_def_.scalar(step->in[1]) != 0)
      return false;
    const View& x = step->in[2];
    const Step* negation = use_def_.producer_of(step->in[0], Function::Equal);
    if (negation == nullptr || use_def_.scalar(negation->in[1]) != 0 ||
        !use_def_.has_single_use(step->in[0]))
      return false;
    const Step* is_number = use_def_.producer_of(negation->in[0], Function::Equal);
    return is_number != nullptr && is_number->in == Views{x, x} && x.shape == step->out[0].shape &&
           use_def_.has_uses(x, 3);
  }

  [[nodiscard]] const Step* softmax_giving(const View& weights, bool& guarded) const {
    for (const Step* step = single_use_producer(weights); step != nullptr;) {
      if (step->kind == Kind::Softmax) return step;
      if (is_nan_guard(step)) {
        guarded = true;
        step = use_def_.producer_of(step->in[2]);
      } else {
        step = is_cast(step) ? single_use_producer(step->in[0]) : nullptr;
      }
    }
    return nullptr;
  }

  /// So low that adding a score to it changes nothing.
  [[nodiscard]] bool hides(const View& filler) const {
    return use_def_.scalar(filler).value_or(0) <= -1e30;
  }

  /// Older models fold their heads into the batch, and unfold them for the mask.
  [[nodiscard]] const Step* single_use_producer(const View& view) const {
    const Step* step = use_def_.has_single_use(view) ? use_def_.writer_of(view) : nullptr;
    if (step == nullptr || step->out.size() != 1) return nullptr;
    const View& made = step->out[0];
    const bool restacked = view.rank() >= 2 && made.rank() >= 2 && view.is_row_major() &&
                           made.is_row_major() && view.offset == made.offset &&
                           view.size() == made.size() && view.extent(-1) == made.extent(-1) &&
                           view.extent(-2) == made.extent(-2);
    return made == view || restacked ? step : nullptr;
  }

  // NOLINTNEXTLINE(misc-no-recursion): `steps` deep at most.
  [[nodiscard]] Scores scores_in(const View& logits, int steps) const {
    const Step* step = single_use_producer(logits);
    if (step == nullptr || steps < 0) return {};
    if (is_plain_product(*step)) return {step, step->factor, {}};
    if (is_cast(step)) return scores_in(step->in[0], steps - 1);
    if (step->kind != Kind::Map) return {};
    std::size_t scaled = 0;
    const double factor = factor_in(*step, scaled);
    for (std::size_t slot = 0; slot < step->in.size(); ++slot) {
      const bool masks = step->is(Function::Add) ||
                         (step->is(Function::Where) && slot > 0 && hides(step->in[3 - slot]));
      if ((!masks && (factor == 0 || slot != scaled)) || step->in[slot].shape != step->out[0].shape)
        continue;
      Scores scores = scores_in(step->in[slot], steps - 1);
      if (scores.product == nullptr) continue;
      if (masks) {
        scores.masks.emplace_back(step, slot);
      } else if (scores.masks.empty() && !scores.product->input(kBias)) {
        scores.scale *= factor;
      } else {
        return {};
      }
      return scores;
    }
    return {};
  }

  View mask_of(const Scores& scores) {
    View mask = scores.product->input(kBias);
    for (const auto& [step, slot] : scores.masks) {
      Views operands = step->in;
      const Shape& shape = scores.product->out[0].shape;
      for (std::size_t i = 0; step->out[0].shape != shape && i < operands.size(); ++i) {
        if (i != slot)
          operands[i] = tracer_.reshape(operands[i].broadcast(step->out[0].shape), shape);
      }
      operands[slot] = mask ? mask : tracer_.scalar(0, step->out[0].type);
      mask = !mask && step->is(Function::Add) ? operands[1 - slot]
                                              : tracer_.map(step->function, operands);
    }
    tracer_.end();
    return mask;
  }

  /// Null for a cache's pages, which attention reads in its own way.
  [[nodiscard]] const Step* writer_of(const View& view) const {
    return tracer_.program.paged.contains(view.buffer) ? nullptr : use_def_.writer_of(view);
  }

  /// An operand as it was before it was copied or widened, or multiplied by a factor for `scale`.
  [[nodiscard]] View source_of(View operand, double* scale) const {
    while (const Step* step = writer_of(operand)) {
      std::size_t slot = 0;
      const bool keeps =
          is_cast(step) && (step->in[0].type == operand.type || operand.type == Type::Float32);
      const double factor = keeps ? 1 : scale != nullptr ? factor_in(*step, slot) : 0;
      const auto source =
          factor != 0 ? seen_through(operand, step->out[0], step->in[slot]) : std::nullopt;
      if (!source) break;
      operand = *source;
      if (scale != nullptr) *scale *= factor;
    }
    return operand;
  }

  /// [..., heads, tokens, width] as it was before a copy repeated each head, if one did.
  [[nodiscard]] std::optional<View> without_repeats(const View& heads) const {
    // One head that is repeated needs no copy.
    if (heads.rank() >= 3 && heads.strides[heads.rank() - 3] == 0)
      return heads.sliced(heads.rank() - 3, 0, 1);
    const Step* copy = writer_of(heads);
    if (!is_cast(copy) || copy->in[0].type != heads.type || heads.rank() < 3) return std::nullopt;
    const View& source = copy->in[0];
    const std::size_t head = heads.rank() - 3;
    for (std::size_t axis = 0; axis < source.rank(); ++axis) {
      const Index times = source.shape[axis];
      if (source.strides[axis] != 0 || times <= 1 || heads.shape[head] % times != 0) continue;
      Shape split = heads.shape;
      split[head] /= times;
      split.insert(split.begin() + static_cast<Index>(head) + 1, times);
      const auto groups =
          seen_through(heads.reshaped(split).value_or(View()), copy->out[0], source);
      if (groups && groups->strides[head + 1] == 0) return groups->at(head + 1, 0);
    }
    return std::nullopt;
  }

  void share_heads(Step& attention) const {
    const std::optional<View> keys = without_repeats(attention.in[1]);
    const std::optional<View> values = without_repeats(attention.in[2]);
    if (!keys || !values || keys->extent(-3) != values->extent(-3) || attention.in[0].rank() < 3 ||
        attention.in[0].extent(-3) != attention.in[1].extent(-3))
      return;
    attention.in[1] = *keys;
    attention.in[2] = *values;
  }

  [[nodiscard]] std::optional<Step> in_pages(Step step) const {
    const std::map<Index, PagedSource>& paged = tracer_.program.paged;
    step.kind = Kind::PagedAttention;
    step.count = step.in[1].extent(-2);
    step.in.resize(6);
    for (const std::size_t slot : {1U, 2U}) {
      const auto found = paged.find(step.in[slot].buffer);
      if (found == paged.end() || found->second.whole != step.in[slot] || step.count == 0)
        return {};
      const PagedSource& source = found->second;
      step.in[slot] = source.pages[0];
      step.in[slot + 3] = source.table;
      step.in.insert(step.in.end(), source.pages.begin() + static_cast<Index>(source.first_written),
                     source.pages.end());
    }
    return step;
  }

  Tracer& tracer_;
  UseDef use_def_;
};

}  // namespace

void fuse_attention(Tracer& tracer) {
  AttentionFuser fuser(tracer);
  // The fuser points into these steps, so they stay in place while the program is rebuilt.
  const std::vector<Step> old = std::exchange(tracer.program.steps, {});
  tracer.program.steps.reserve(old.size());
  for (const Step& step : old) {
    if (!fuser.fuse(step)) tracer.program.steps.push_back(step);
  }
  remove_dead_steps(tracer.program);
}

}  // namespace caper::graph::detail
