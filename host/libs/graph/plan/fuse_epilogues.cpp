#include <cmath>

#include "host/libs/graph/plan/passes.hpp"
#include "host/libs/graph/plan/use_def.hpp"

namespace caper::graph::detail {
namespace {

/// Changes `producer` to do what `next` does with its result, which is the operand `side`.
bool absorb(Step& producer, const Step& next, std::size_t side, const UseDef& use_def) {
  const View& other = next.input(1 - side);
  const auto take = [&](std::size_t slot) {
    if (producer.input(slot)) return false;
    producer.in.resize(std::max(producer.in.size(), slot + 1));
    producer.in[slot] = other;
    return true;
  };
  if (producer.kind == Kind::LayerNorm || producer.kind == Kind::RmsNorm) {
    return !producer.input(2) &&
           (next.is(Function::Multiply) ? take(1) : next.is(Function::Add) && take(2));
  }
  if (producer.relu) return false;
  if (next.is(Function::Add)) return take(kBias);
  if (next.is(Function::Relu)) {
    producer.relu = true;
    producer.clip = next.clip;
    return true;
  }
  const double number = use_def.scalar(other).value_or(0);
  const bool divides = next.is(Function::Divide) && side == 0;
  if (producer.kind != Kind::Matmul || producer.input(kBias) ||
      (!divides && !next.is(Function::Multiply)))
    return false;
  producer.factor *= divides ? 1 / number : number;
  return std::isnormal(static_cast<float>(producer.factor));
}

bool has_epilogue(const Step& step) {
  return step.kind >= Kind::LayerNorm && step.kind <= Kind::Convolution;
}

/// No change takes a step off the card.
bool is_no_worse(const Step& changed, const Step& original, const Target& target) {
  return target.accepts(changed) || !target.accepts(original);
}

/// A 16-bit result is the float32 one rounded once more, just as the copy would round it.
bool can_round(const Step* producer, const Step& copy) {
  return producer != nullptr && has_epilogue(*producer) && copy.in[0].type == Type::Float32 &&
         is_card_float(copy.out[0].type);
}

void skip_widening(Step& norm, const UseDef& use_def, const Target& target) {
  const Step* copy = use_def.producer_of(norm.in[0], Kind::Copy);
  if (copy == nullptr || copy->out[0].type != Type::Float32 || !is_card_float(copy->in[0].type) ||
      !use_def.has_single_use(norm.in[0]))
    return;
  Step direct = norm;
  direct.in[0] = copy->in[0];
  if (is_no_worse(direct, norm, target)) norm = std::move(direct);
}

}  // namespace

void fuse_epilogues(Program& program, const Target& target) {
  const UseDef use_def(program);
  for (Step& step : program.steps) {
    if (step.kind != Kind::Map || step.in.size() > 2 || !is_card_float(step.out[0].type)) continue;
    for (std::size_t side = 0; side < step.in.size(); ++side) {
      const View& result = step.in[side];
      const Step* producer = use_def.producer_of(result);
      if (producer == nullptr || !has_epilogue(*producer) || !use_def.has_single_use(result) ||
          result.shape != step.out[0].shape || !is_card_float(result.type))
        continue;
      // It takes the later place, by which its new operand is there.
      Step fused = *producer;
      fused.out = step.out;
      name_as_part(fused, step.operation);
      if (!absorb(fused, step, side, use_def) || !is_no_worse(fused, *producer, target)) continue;
      step = std::move(fused);
      break;
    }
  }
  remove_dead_steps(program);
}

void elide_copies(Program& program, const Target& target) {
  UseDef use_def(program);
  for (Step& copy : program.steps) {
    if (copy.kind == Kind::LayerNorm || copy.kind == Kind::RmsNorm)
      skip_widening(copy, use_def, target);
    if (copy.kind != Kind::Copy) continue;
    Step* producer = use_def.writer_of(copy.in[0]);
    if (copy.in[0].type != copy.out[0].type && !can_round(producer, copy)) continue;
    if (producer == nullptr || producer->kind >= Kind::Code || producer->out.size() != 1 ||
        !use_def.has_single_use(copy.in[0]) ||
        producer->out[0].size() * bytes_of(producer->out[0].type) !=
            program.buffer_of(copy.in[0]).bytes)
      continue;
    const std::optional<Shape> order = permutation_between(copy.in[0], producer->out[0]);
    if (!order) continue;
    Step direct = *producer;
    direct.out = {copy.out[0].permuted(*order)};
    if (!is_no_worse(direct, *producer, target)) continue;
    *producer = std::move(direct);
    use_def.moved(copy, *producer);
    copy.out.clear();
  }
  remove_dead_steps(program);
}

}  // namespace caper::graph::detail
