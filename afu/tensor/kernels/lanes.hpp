// Highway's vectors at the width of the instruction set CAPER_ISA, with exact special values.
#pragma once

#include <hwy/highway.h>

#include "afu/tensor/kernels/kernels.hpp"

namespace caper::tensor::core::CAPER_ISA {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::CappedTag<float, kWidestVector> kFloats;
inline constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
using Floats = hn::Vec<decltype(kFloats)>;
using Ints = hn::Vec<decltype(kInts)>;
inline constexpr auto kLanes = static_cast<Index>(hn::MaxLanes(kFloats));
inline constexpr float kInfinity = __builtin_inff();
inline constexpr std::int32_t kQuietNan = 0x7FC0'0000;

HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Ints all_ints(std::int32_t value) { return hn::Set(kInts, value); }
HWY_INLINE Floats load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Floats values, float* to) { hn::StoreU(values, kFloats, to); }
HWY_INLINE Ints bits_of(Floats values) { return hn::BitCast(kInts, values); }
HWY_INLINE Floats from_bits(Ints bits) { return hn::BitCast(kFloats, bits); }

/// a * b + c with one rounding, even where the processor has no such instruction.
HWY_INLINE Floats fused(Floats a, Floats b, Floats c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  float x[kLanes], y[kLanes], z[kLanes];
  store(a, x);
  store(b, y);
  store(c, z);
  for (Index lane = 0; lane < kLanes; ++lane) z[lane] = __builtin_fmaf(x[lane], y[lane], z[lane]);
  return load(z);
#endif
}

/// Processors differ in which NaN they make.
HWY_INLINE Floats canonical(Floats x) {
  return hn::IfThenElse(hn::Eq(x, x), x, from_bits(all_ints(kQuietNan)));
}

/// These two give NaN if either is, and put -0 below +0.
HWY_INLINE Floats smaller(Floats a, Floats b) {
  return hn::Or(hn::IfThenElse(hn::Lt(a, b), a, b), hn::IfThenElse(hn::Lt(b, a), b, a));
}
HWY_INLINE Floats larger(Floats a, Floats b) { return hn::Neg(smaller(hn::Neg(a), hn::Neg(b))); }

/// These two keep a NaN in `x`.
HWY_INLINE Floats at_most(Floats x, Floats limit) {
  return hn::IfThenElse(hn::Gt(x, limit), limit, x);
}
HWY_INLINE Floats at_least(Floats x, Floats limit) {
  return hn::IfThenElse(hn::Le(x, limit), limit, x);
}

/// Its NaN is canonical.
HWY_INLINE Floats rectified(Floats x, Floats clip) {
  return hn::IfThenElse(hn::Eq(x, x), hn::Min(hn::IfThenElseZero(hn::Gt(x, all(0)), x), clip),
                        from_bits(all_ints(kQuietNan)));
}

}  // namespace caper::tensor::core::CAPER_ISA
