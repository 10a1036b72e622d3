// softmax(scale * q * k' + masks) * v, however its masks and scales were written.
#include <cmath>
#include <ranges>

#include "host/libs/graph/plan/passes.hpp"
#include "host/libs/graph/plan/use_def.hpp"

namespace caper::graph::detail {
namespace {

/// The steps from the softmax back to the product of queries and keys.
struct Scores {
  const Step* product = nullptr;
  std::vector<std::pair<const Step*, std::size_t>>
      masks;  ///< With the scores' slot, the last first.
};

class AttentionFuser {
 public:
  explicit AttentionFuser(Tracer& tracer) : tracer_(tracer), use_def_(tracer.program) {}

  /// Adds the steps that take its place, if it ends the pattern and the card has attention.
  bool fuse(const Step& last) {
    if (!is_plain_product(last) || last.input(kBias) || last.factor != 1) return false;
    const Step* softmax = use_def_.producer_of(last.in[kA], Kind::Softmax);
    if (softmax == nullptr || !use_def_.has_single_use(last.in[kA])) return false;
    const Scores scores = scores_in(softmax->in[0]);
    if (scores.product == nullptr) return false;
    Step step{.kind = Kind::Attention, .out = last.out, .factor = scores.product->factor};
    step.in = {unscaled(scores.product->in[kA], step.factor),
               unscaled(scores.product->in[kB], step.factor).transposed(), last.in[kB]};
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
  static bool is_plain_product(const Step& step) {
    return step.kind == Kind::Matmul && !step.relu && is_card_float(step.in[kA].type) &&
           step.in[kA].type == step.in[kB].type;
  }

  /// So low that adding a score to it changes nothing.
  [[nodiscard]] bool hides(const View& filler) const {
    return use_def_.scalar(filler).value_or(0) <= -1e30;
  }

  [[nodiscard]] const Step* single_use_producer(const View& view, const Shape& shape) const {
    return view.shape == shape && use_def_.has_single_use(view) ? use_def_.producer_of(view)
                                                                : nullptr;
  }

  [[nodiscard]] Scores scores_in(const View& logits) const {
    constexpr std::size_t kMostMasks = 4;
    Scores scores;
    const Step* step = single_use_producer(logits, logits.shape);
    while (step != nullptr && step->kind == Kind::Map && scores.masks.size() < kMostMasks) {
      std::size_t slot = 0;
      if (step->is(Function::Where) && (hides(step->in[1]) || hides(step->in[2]))) {
        slot = hides(step->in[2]) ? 1 : 2;
      } else if (step->is(Function::Add)) {
        slot = single_use_producer(step->in[0], logits.shape) != nullptr ? 0 : 1;
      } else {
        return {};
      }
      scores.masks.emplace_back(step, slot);
      step = single_use_producer(step->in[slot], logits.shape);
    }
    if (step != nullptr && is_plain_product(*step)) scores.product = step;
    return scores;
  }

  View mask_of(const Scores& scores) {
    View mask = scores.product->input(kBias);
    for (const auto& [step, slot] : std::views::reverse(scores.masks)) {
      Views operands = step->in;
      operands[slot] = mask ? mask : tracer_.scalar(0, step->out[0].type);
      mask = !mask && step->is(Function::Add) ? operands[1 - slot]
                                              : tracer_.map(step->function, operands);
    }
    tracer_.end();
    return mask;
  }

  /// Moves a scalar factor of an operand to the scale.
  [[nodiscard]] View unscaled(const View& operand, double& scale) const {
    const Step* step = use_def_.writer_of(operand);
    if (step == nullptr || (!step->is(Function::Multiply) && !step->is(Function::Divide)))
      return operand;
    const double number = use_def_.scalar(step->in[1]).value_or(0);
    const std::optional<Shape> order = permutation_between(step->out[0], operand);
    if (!order || !std::isnormal(number) || step->in[0].shape != step->out[0].shape ||
        step->in[0].type != operand.type)
      return operand;
    scale *= step->is(Function::Divide) ? 1 / number : number;
    return step->in[0].permuted(*order);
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
