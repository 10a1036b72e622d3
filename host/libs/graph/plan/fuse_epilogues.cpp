#include <cmath>

#include "host/libs/graph/plan/flow.hpp"
#include "host/libs/graph/plan/passes.hpp"

namespace caper::graph::detail {
namespace {

/// Changes `maker` to do what `next` does with its result, which is the operand `side`.
bool absorb(Step& maker, const Step& next, std::size_t side, const Flow& flow) {
  const View& other = next.input(1 - side);
  const auto take = [&](std::size_t slot) {
    if (maker.input(slot)) return false;
    maker.in.resize(std::max(maker.in.size(), slot + 1));
    maker.in[slot] = other;
    return true;
  };
  if (maker.kind == Kind::LayerNorm || maker.kind == Kind::RmsNorm) {
    return !maker.input(2) &&
           (next.is(Function::Multiply) ? take(1) : next.is(Function::Add) && take(2));
  }
  if (maker.relu) return false;
  if (next.is(Function::Add)) return take(kBias);
  if (next.is(Function::Relu)) {
    maker.relu = true;
    maker.clip = next.clip;
    return true;
  }
  const double number = flow.scalar(other).value_or(0);
  const bool divides = next.is(Function::Divide) && side == 0;
  if (maker.kind != Kind::Matmul || maker.input(kBias) ||
      (!divides && !next.is(Function::Multiply)))
    return false;
  maker.factor *= divides ? 1 / number : number;
  return std::isnormal(static_cast<float>(maker.factor));
}

bool has_epilogue(const Step& step) {
  return step.kind >= Kind::LayerNorm && step.kind <= Kind::Convolution;
}

/// No change takes a step off the card.
bool is_no_worse(const Step& changed, const Step& original, const Target& target) {
  return target.accepts(changed) || !target.accepts(original);
}

}  // namespace

void fuse_epilogues(Program& program, const Target& target) {
  const Flow flow(program);
  for (Step& step : program.steps) {
    if (step.kind != Kind::Map || step.in.size() > 2 || !is_card_float(step.out[0].type)) continue;
    for (std::size_t side = 0; side < step.in.size(); ++side) {
      const View& result = step.in[side];
      const Step* maker = flow.maker_of(result);
      if (maker == nullptr || !has_epilogue(*maker) || !flow.is_private(result) ||
          result.shape != step.out[0].shape || !is_card_float(result.type))
        continue;
      // It takes the later place, by which its new operand is there.
      Step fused = *maker;
      fused.out = step.out;
      // Any number of scales may join one product, so each kind is named once.
      const std::string suffix = "+" + step.operation;
      if (fused.operation.find(suffix) == std::string::npos) fused.operation += suffix;
      if (!absorb(fused, step, side, flow) || !is_no_worse(fused, *maker, target)) continue;
      step = std::move(fused);
      break;
    }
  }
  remove_dead_steps(program);
}

void elide_copies(Program& program, const Target& target) {
  Flow flow(program);
  for (Step& copy : program.steps) {
    if (copy.kind != Kind::Copy || copy.in[0].type != copy.out[0].type) continue;
    Step* maker = flow.writer_of(copy.in[0]);
    if (maker == nullptr || maker->kind >= Kind::Code || maker->out.size() != 1 ||
        !flow.is_private(copy.in[0]) ||
        maker->out[0].size() * bytes_of(maker->out[0].type) != program.buffer_of(copy.in[0]).bytes)
      continue;
    const std::optional<Shape> order = permutation_between(copy.in[0], maker->out[0]);
    if (!order) continue;
    Step direct = *maker;
    direct.out = {copy.out[0].permuted(*order)};
    if (!is_no_worse(direct, *maker, target)) continue;
    *maker = std::move(direct);
    flow.moved(copy, *maker);
    copy.out.clear();
  }
  remove_dead_steps(program);
}

}  // namespace caper::graph::detail
