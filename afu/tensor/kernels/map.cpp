#include <utility>

#include "afu/tensor/kernels/functions.hpp"
#include "afu/tensor/kernels/table.hpp"

namespace caper::tensor::core::CAPER_ISA {
namespace {

struct Mapping {
  const float* const* inputs;
  float* out;
  Index count;

  template <std::size_t kInputs, bool kIsCanonical = false, typename Formula>
  void apply(Formula formula) const {
    apply_to<kIsCanonical>(formula, std::make_index_sequence<kInputs>());
  }

  template <bool kIsCanonical, typename Formula, std::size_t... kInput>
  HWY_NOINLINE HWY_FLATTEN void apply_to(Formula formula, std::index_sequence<kInput...>) const {
    [&](float* to, Index end, auto... from) {
      const auto result = [&]([[maybe_unused]] Index i) {
        const Floats value = formula(load(from + i)...);
        return kIsCanonical ? value : canonical(value);
      };
      // Stores that cross a line cost twice as much, so those between the ends are aligned. The
      // ends are worked out first, as the output may be an input.
      const Index last = (end - 1) / kLanes * kLanes;
      const Floats head = result(0), tail = result(last);
      const Floats before_tail = result(HWY_MAX(last - kLanes, 0));
      const auto misalignment =
          static_cast<Index>(reinterpret_cast<std::uintptr_t>(to) / sizeof(float) % kLanes);
      Index i = kLanes - misalignment;
      for (; i + kWidestVector <= last; i += kWidestVector) {
        constexpr Index kAhead = 256;
        __builtin_prefetch(to + i + kAhead);
        (__builtin_prefetch(from + i + kAhead), ...);
#pragma GCC unroll 2
        for (Index j = 0; j < kWidestVector; j += kLanes) store(result(i + j), to + i + j);
      }
      for (; i + kLanes <= last; i += kLanes) store(result(i), to + i);
      store(head, to);
      store(before_tail, to + HWY_MAX(last - kLanes, 0));
      store(tail, to + last);
    }(out, count, inputs[1 + kInput]...);
  }
};

/// Each gate comes in two parts: from the input, and from the hidden state.
void map_cell(RecurrentCell cell, const Mapping& each) {
  const auto gate = [](Floats x, Floats h) { return logistic(hn::Add(x, h)); };
  switch (cell) {
    case RecurrentCell::Zero:
      return each.apply<0>([] { return all(0); });
    case RecurrentCell::LstmState:
      return each.apply<7>(
          [=](Floats state, Floats xi, Floats hi, Floats xf, Floats hf, Floats xc, Floats hc) {
            return fused(gate(xf, hf), state,
                         hn::Mul(gate(xi, hi), hyperbolic_tangent(hn::Add(xc, hc))));
          });
    case RecurrentCell::LstmHidden:
      return each.apply<3>([=](Floats state, Floats xo, Floats ho) {
        return hn::Mul(gate(xo, ho), hyperbolic_tangent(state));
      });
    case RecurrentCell::GruReset:
      return each.apply<3>(
          [=](Floats h, Floats xr, Floats hr) { return hn::Mul(gate(xr, hr), h); });
    case RecurrentCell::GruHidden:
      return each.apply<5>([=](Floats hidden, Floats xz, Floats hz, Floats xh, Floats hh) {
        const Floats keep = gate(xz, hz);
        return fused(keep, hidden,
                     hn::Mul(hn::Sub(all(1), keep), hyperbolic_tangent(hn::Add(xh, hh))));
      });
  }
}

void map_pair(Feature code, const Mapping& each) {
  switch (code) {
    case Feature::Add:
      return each.apply<2>([](Floats a, Floats b) { return hn::Add(a, b); });
    case Feature::Subtract:
      return each.apply<2>([](Floats a, Floats b) { return hn::Sub(a, b); });
    case Feature::Multiply:
      return each.apply<2>([](Floats a, Floats b) { return hn::Mul(a, b); });
    case Feature::Divide:
      return each.apply<2>([](Floats a, Floats b) { return hn::Div(a, b); });
    case Feature::Minimum:
      return each.apply<2>([](Floats a, Floats b) { return smaller(a, b); });
    default:
      return each.apply<2>([](Floats a, Floats b) { return larger(a, b); });
  }
}

}  // namespace

void map(const Operation& operation, const float* const* inputs, float* out, Index count) {
  const Mapping each{inputs, out, count};
  const float alpha = operation.alpha;
  const float clip = operation.clip;
  switch (operation.code) {
    case Feature::Log:
      return each.apply<1>([](Floats x) { return logarithm(x); });
    case Feature::Exp:
      return each.apply<1>([](Floats x) { return exponential(x); });
    case Feature::Sqrt:
      return each.apply<1>([](Floats x) { return hn::Sqrt(x); });
    case Feature::InverseSqrt:
      return each.apply<1>(
          [=](Floats x) { return hn::Div(all(1), hn::Sqrt(hn::Add(x, all(alpha)))); });
    case Feature::Relu:
      return each.apply<1, true>([=](Floats x) { return rectified(x, all(clip)); });
    case Feature::LeakyRelu:
      return each.apply<1>([=](Floats x) {
        return at_most(hn::IfThenElse(hn::Lt(x, all(0)), hn::Mul(x, all(alpha)), x), all(clip));
      });
    case Feature::Gelu:
      return each.apply<1>([](Floats x) { return gelu_by_tanh(x); });
    case Feature::GeluErf:
      return each.apply<1>([](Floats x) { return gelu_by_erf(x); });
    case Feature::Tanh:
      return each.apply<1>([](Floats x) { return hyperbolic_tangent(x); });
    case Feature::Sigmoid:
      return each.apply<1>([](Floats x) { return logistic(x); });
    case Feature::BatchNorm:
      if (operation.tensors[4].present == 0) {
        return each.apply<3>(
            [](Floats x, Floats scale, Floats bias) { return fused(x, scale, bias); });
      }
      return each.apply<5>([=](Floats x, Floats scale, Floats bias, Floats mean, Floats variance) {
        return fused(hn::Div(hn::Sub(x, mean), hn::Sqrt(hn::Add(variance, all(alpha)))), scale,
                     bias);
      });
    case Feature::Transform:
      return each.apply<1>([](Floats x) { return x; });
    case Feature::Lstm:
    case Feature::Gru:
      return map_cell(RecurrentCell{operation.mode}, each);
    default:
      return map_pair(operation.code, each);
  }
}

}  // namespace caper::tensor::core::CAPER_ISA
