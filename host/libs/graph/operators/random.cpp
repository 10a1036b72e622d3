// Random numbers. With a seed, each run gives the same ones.
#include <random>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

Term drawn(OperatorCall& call, const Shape& shape, bool normal) {
  const auto seed = call.has("seed")
                        ? std::optional(std::bit_cast<std::uint64_t>(call.number("seed", 0)))
                        : std::nullopt;
  const auto code = [seed, normal](const Views& /*in*/, const Views& out) {
    std::mt19937_64 engine(seed ? *seed : std::random_device()());
    std::normal_distribution<double> bell;
    std::vector<double> values = lanes<double>(out[0].size());
    for (double& value : values)
      value = normal ? bell(engine) : std::generate_canonical<float, 24>(engine);
    Cursor(out[0]).write(values);
  };
  const View out = call.tracer.temporary(Type::Float32, shape);
  call.tracer.emit({.out = {out}, .code = code, .is_random = true});
  return {call, out};
}

template <bool kNormal>
Views lower_random(OperatorCall& call) {
  const Type type = call.type("dtype", call[0] ? call[0].type : Type::Float32);
  if (!is_float(type)) refuse("it gives floats, not {}", name_of(type));
  const Term x = drawn(call, call[0] ? call[0].shape : call.integers("shape"), kNormal);
  const double offset = call.number(kNormal ? "mean" : "low", 0);
  const double scale = kNormal ? call.number("scale", 1) : call.number("high", 1) - offset;
  return {(x * scale + offset).as(type)};
}

Views lower_bernoulli(OperatorCall& call) {
  return {wide_input(call)
              .of(Function::Greater, drawn(call, call[0].shape, false))
              .as(call.type("dtype", call[0].type))};
}

/// The largest of the logits, each with Gumbel noise, is a sample.
Views lower_multinomial(OperatorCall& call) {
  call.require_rank(0, 2, 2);
  const Term logits = wide_input(call);
  if (logits.shape[1] == 0) refuse("there are no classes");
  const Term noise =
      drawn(call, {logits.shape[0], call.integer("sample_size", 1), logits.shape[1]}, false);
  const Term scores =
      logits.like(logits.with_axis(1)) - (noise.of(Function::Log) * -1).of(Function::Log);
  return {call.tracer.cast(scores.reduced(Reduction::ArgMax, {2}).at(2, 0),
                           call.type("dtype", Type::Int32))};
}

constexpr auto kRandom = std::to_array<NativeOperator>({
    {"Bernoulli", 1, 1, "dtype seed", lower_bernoulli, 1, true},
    {"Multinomial", 1, 1, "dtype sample_size seed", lower_multinomial, 1, true},
    {"RandomNormal", 0, 0, "dtype mean scale seed shape", lower_random<true>, 1, true},
    {"RandomNormalLike", 1, 1, "dtype mean scale seed", lower_random<true>, 1, true},
    {"RandomUniform", 0, 0, "dtype high low seed shape", lower_random<false>, 1, true},
    {"RandomUniformLike", 1, 1, "dtype high low seed", lower_random<false>, 1, true},
});

}  // namespace

std::span<const NativeOperator> random_operators() { return kRandom; }

}  // namespace caper::graph::detail
