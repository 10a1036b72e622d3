// Between types, rounding to nearest even. These loops have no branches, so the compiler vectorises
// them; Highway's own float16 conversions leave out infinities.
#include "afu/tensor/kernels/table.hpp"

namespace caper::tensor::core::CAPER_ISA {
namespace {

HWY_INLINE std::uint32_t word_of(float value) { return __builtin_bit_cast(std::uint32_t, value); }
HWY_INLINE float float_of(std::uint32_t word) { return __builtin_bit_cast(float, word); }

HWY_INLINE float from_half(std::uint32_t half) {
  const std::uint32_t size = half & 0x7FFF;
  const std::uint32_t denormal = word_of(static_cast<float>(static_cast<int>(size)) * 0x1p-24F);
  const std::uint32_t other = (size << 13) + (size >= 0x7C00 ? 0x7000'0000 : 0x3800'0000);
  return float_of((size < 0x400 ? denormal : other) | (half & 0x8000) << 16);
}

HWY_INLINE std::uint32_t to_half(float value) {
  const std::uint32_t size = word_of(value) & 0x7FFF'FFFF;
  // The last place of a half is that of float16's denormals.
  const std::uint32_t denormal = word_of(float_of(size) + 0.5F) - word_of(0.5F);
  const std::uint32_t normal = (size - 0x3800'0000 + 0xFFF + (size >> 13 & 1)) >> 13;
  const std::uint32_t half = size < 0x3880'0000 ? denormal : normal < 0x7C00 ? normal : 0x7C00;
  return size > 0x7F80'0000 ? 0x7E00 : half | (word_of(value) >> 16 & 0x8000);
}

HWY_INLINE std::uint32_t to_bfloat(float value) {
  const std::uint32_t word = word_of(value);
  return (word & 0x7FFF'FFFF) > 0x7F80'0000 ? 0x7FC0 : (word + 0x7FFF + (word >> 16 & 1)) >> 16;
}

/// Without the zero point. NaN gives 0.
template <typename Real>
HWY_INLINE Real steps_of(float value, float reciprocal, Real least, Real most) {
  const Real steps = __builtin_rintf(value * reciprocal);
  const Real capped = steps > most ? most : steps;
  return __builtin_isnan(steps) ? 0 : capped < least ? least : capped;
}

template <typename From, typename To, typename Conversion>
HWY_INLINE void convert(const void* from, void* to, Index count, Conversion conversion) {
  for (Index i = 0; i < count; ++i) {
    static_cast<To*>(to)[i] = static_cast<To>(conversion(static_cast<const From*>(from)[i]));
  }
}

}  // namespace

void widen(const std::byte* from, const View& format, float* to, Index count) {
  const auto dequantised = [zero = static_cast<float>(format.zero_point), scale = format.scale](
                               auto q) { return (static_cast<float>(q) - zero) * scale; };
  switch (format.type) {
    case DataType::Float16:
      return convert<std::uint16_t, float>(from, to, count, from_half);
    case DataType::BFloat16:
      return convert<std::uint16_t, float>(from, to, count,
                                           [](std::uint32_t half) { return float_of(half << 16); });
    case DataType::Int8:
      return convert<std::int8_t, float>(from, to, count, dequantised);
    case DataType::UInt8:
      return convert<std::uint8_t, float>(from, to, count, dequantised);
    case DataType::Int32:
      return convert<std::int32_t, float>(from, to, count, dequantised);
    case DataType::Bool:
      return convert<std::uint8_t, float>(from, to, count,
                                          [](int keep) { return keep != 0 ? 0 : -kInfinity; });
    default:
      return convert<float, float>(from, to, count, [](float value) { return value; });
  }
}

void narrow(const float* from, const View& format, std::byte* to, Index count) {
  const float reciprocal = format.reciprocal;
  const auto zero = static_cast<float>(format.zero_point);
  switch (format.type) {
    case DataType::Float16:
      return convert<float, std::uint16_t>(from, to, count, to_half);
    case DataType::BFloat16:
      return convert<float, std::uint16_t>(from, to, count, to_bfloat);
    case DataType::Int8:
      return convert<float, std::int8_t>(from, to, count, [=](float value) {
        return static_cast<int>(steps_of(value, reciprocal, -128 - zero, 127 - zero) + zero);
      });
    case DataType::UInt8:
      return convert<float, std::uint8_t>(from, to, count, [=](float value) {
        return static_cast<int>(steps_of(value, reciprocal, -zero, 255 - zero) + zero);
      });
    case DataType::Int32:
      return convert<float, std::int32_t>(from, to, count, [=](float value) {
        return steps_of(value, reciprocal, -0x1p31 - zero, 0x1p31 - 1 - zero) + zero;
      });
    default:
      return convert<float, float>(from, to, count, [](float value) {
        return __builtin_isnan(value) ? float_of(kQuietNan) : value;
      });
  }
}

void round(const float* from, const View& format, Precision precision, float* to, Index count) {
  if (precision == Precision::BFloat16) {
    return convert<float, std::uint32_t>(from, to, count,
                                         [](float value) { return to_bfloat(value) << 16; });
  }
  convert<float, float>(
      from, to, count,
      [reciprocal = format.reciprocal, zero = static_cast<float>(format.zero_point)](float value) {
        return steps_of(value, reciprocal, -128 - zero, 127 - zero);
      });
}

void quantise(const float* from, float scale, float zero_point, std::uint8_t* to, Index count) {
  const auto bytes_of = [=](const float* values, std::uint8_t* bytes) {
    const Floats steps = hn::Div(load(values), all(scale));
    const Floats number = hn::IfThenElseZero(hn::Eq(steps, steps), steps);
    const Floats within = hn::Min(hn::Max(number, all(-zero_point)), all(255 - zero_point));
    constexpr hn::Rebind<std::uint8_t, decltype(kFloats)> kBytes;
    const Ints whole = hn::Add(hn::NearestInt(within), all_ints(static_cast<int>(zero_point)));
    hn::StoreU(hn::DemoteTo(kBytes, whole), kBytes, bytes);
  };
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) bytes_of(from + i, to + i);
  if (i == count) return;
  float tail[kLanes]{};
  __builtin_memcpy(tail, from + i, sizeof(float) * static_cast<std::size_t>(count - i));
  bytes_of(tail, to + i);
}

}  // namespace caper::tensor::core::CAPER_ISA
