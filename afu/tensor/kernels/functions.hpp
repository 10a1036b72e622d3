// Elementary functions over the whole range of float32. Highway's own leave out infinities and
// denormals, and round differently without a fused multiply-add.
#pragma once

#include "afu/tensor/kernels/lanes.hpp"

namespace caper::tensor::core::CAPER_ISA {

// ln 2, as a part that any exponent multiplies exactly, and the rest.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;

/// The coefficients are from the highest power down.
template <typename... Rest>
HWY_INLINE Floats polynomial(Floats x, float highest, Rest... rest) {
  Floats sum = all(highest);
  ((sum = fused(sum, x, all(rest))), ...);
  return sum;
}

HWY_INLINE Floats two_to_the(Ints power) {
  return from_bits(hn::ShiftLeft<23>(hn::Add(power, all_ints(127))));
}

/// e^x = 2^power * (1 + excess).
struct Exponential {
  Ints power;
  Floats excess;
};

HWY_INLINE Exponential split_exponential(Floats x) {
  // Adding this rounds to a whole number, and leaves that in the low bits.
  const Floats rounder = all(12582912.0F);
  const Floats shifted = fused(x, all(1.44269504F), rounder);
  const Floats n = hn::Sub(shifted, rounder);
  const Floats r = fused(n, all(-kLn2Low), fused(n, all(-kLn2High), x));
  const Floats series =
      polynomial(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F);
  return {hn::Sub(bits_of(shifted), bits_of(rounder)), fused(hn::Mul(r, r), series, r)};
}

HWY_INLINE Floats exponential(Floats x) {
  // Masked scores are common, and on Intel's cores a multiply that underflows is very slow.
  const auto vanishes = hn::Le(x, all(-104));
  const auto [power, excess] = split_exponential(at_most(hn::IfThenZeroElse(vanishes, x), all(89)));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return {_mm512_maskz_scalef_ps(hn::Not(vanishes).raw, hn::Add(excess, all(1)).raw,
                                 hn::ConvertTo(kFloats, power).raw)};
#else
  // In two factors, since the power may be outside a float's range.
  const Ints half = hn::ShiftRight<1>(power);
  const Floats first = two_to_the(half);
  return hn::IfThenZeroElse(vanishes,
                            hn::Mul(fused(excess, first, first), two_to_the(hn::Sub(power, half))));
#endif
}

HWY_INLINE Floats logarithm(Floats x) {
  constexpr std::int32_t kRootOfAHalf = 0x3F35'04F3;
  const auto denormal = hn::Lt(x, all(0x1p-126F));
  const Ints bits = bits_of(hn::Abs(hn::IfThenElse(denormal, hn::Mul(x, all(0x1p23F)), x)));
  const Ints power = hn::ShiftRight<23>(hn::Sub(bits, all_ints(kRootOfAHalf)));
  const Floats m = from_bits(hn::Sub(bits, hn::ShiftLeft<23>(power)));
  const Floats n = hn::Sub(hn::ConvertTo(kFloats, power), hn::IfThenElseZero(denormal, all(23)));
  // ln m = 2 atanh s = f - s * f + the series' later terms.
  const Floats f = hn::Sub(m, all(1));
  const Floats s = hn::Div(f, hn::Add(m, all(1)));
  const Floats square = hn::Mul(s, s);
  const Floats later = polynomial(square, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3);
  const Floats small = fused(s, fused(square, later, hn::Neg(f)), hn::Mul(n, all(kLn2Low)));
  Floats result = fused(n, all(kLn2High), hn::Add(f, small));
  result = hn::IfThenElse(hn::Lt(x, all(kInfinity)), result, x);
  result = hn::IfThenElse(hn::Eq(x, all(0)), all(-kInfinity), result);
  return hn::IfThenElse(hn::Lt(x, all(0)), from_bits(all_ints(kQuietNan)), result);
}

HWY_INLINE Floats hyperbolic_tangent(Floats x) {
  const Floats size = at_most(hn::Abs(x), all(10));
  const auto [power, excess] = split_exponential(hn::Add(size, size));
  const Floats scale = two_to_the(power);
  const Floats less_one = fused(excess, scale, hn::Sub(scale, all(1)));
  return hn::CopySignToAbs(hn::Div(less_one, hn::Add(less_one, all(2))), x);
}

HWY_INLINE Floats logistic(Floats x) {
  const Floats small = exponential(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, all(0)), small, all(1)), hn::Add(small, all(1)));
}

/// Below this either GELU is -0, and minus infinity would make it NaN.
inline constexpr float kGeluFloor = -20;

HWY_INLINE Floats gelu_by_tanh(Floats input) {
  constexpr float kTwiceRootOfTwoOverPi = 1.59576912F;
  const Floats x = at_least(input, all(kGeluFloor));
  const Floats slope =
      polynomial(hn::Mul(x, x), kTwiceRootOfTwoOverPi * 0.044715F, kTwiceRootOfTwoOverPi);
  return hn::Mul(x, logistic(hn::Mul(x, slope)));
}

/// With erfc from Abramowitz and Stegun, 7.1.26.
HWY_INLINE Floats gelu_by_erf(Floats input) {
  const Floats x = at_least(input, all(kGeluFloor));
  const Floats t = hn::Div(all(1), fused(hn::Abs(x), all(0.3275911F * 0.70710678F), all(1)));
  const Floats series = polynomial(t, 1.061405429F / 2, -1.453152027F / 2, 1.421413741F / 2,
                                   -0.284496736F / 2, 0.254829592F / 2);
  const Floats tail = hn::Mul(hn::Mul(t, series), exponential(hn::Mul(hn::Mul(x, all(-0.5F)), x)));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, all(0)), tail, hn::Sub(all(1), tail)));
}

}  // namespace caper::tensor::core::CAPER_ISA
