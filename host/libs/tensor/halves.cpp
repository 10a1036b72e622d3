#include <algorithm>
#include <bit>
#include <caper/tensor/tensor.hpp>
#include <cmath>

namespace caper::tensor {
namespace {

template <int kFraction>
struct HalfFormat {
  static constexpr int kBias = (1 << (14 - kFraction)) - 1;
  static constexpr int kInfinity = (2 * kBias + 1) << kFraction;

  static std::uint16_t bits_of(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = word & 0x7FFF'FFFF;
    if (size > 0x7F80'0000) return kInfinity | 1 << (kFraction - 1);
    const int exponent = std::max(static_cast<int>(size >> 23), 1) - 127;
    const std::uint64_t significand = (size & 0x7F'FFFF) | (size >> 23 != 0 ? 0x80'0000 : 0);
    const int kept = std::max(exponent, 1 - kBias);
    const int dropped = std::min(23 - kFraction + kept - exponent, 40);
    const std::uint64_t rounded =
        (significand + (std::uint64_t{1} << (dropped - 1)) - 1 + (significand >> dropped & 1)) >>
        dropped;
    const int bits = ((kept + kBias - 1) << kFraction) + static_cast<int>(rounded);
    return static_cast<std::uint16_t>(static_cast<unsigned>(std::min(bits, kInfinity)) |
                                      word >> 31 << 15);
  }
};

}  // namespace

Float16::Float16(float value) : bits(HalfFormat<10>::bits_of(value)) {}

Float16::operator float() const {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const float finite = std::ldexp(static_cast<float>(fraction + (exponent != 0 ? 1024 : 0)),
                                  std::max(exponent, 1) - 25);
  const float size = exponent != 31 ? finite : fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -size : size;
}

BFloat16::BFloat16(float value) : bits(HalfFormat<7>::bits_of(value)) {}

BFloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

}  // namespace caper::tensor
