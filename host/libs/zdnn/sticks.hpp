// What a transformed tensor's buffer holds: DLFLOAT16 or integers, in "sticks" of 128 bytes that
// run along dim1, with 32 sticks to a page.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <caper/tensor.hpp>
#include <cmath>
#include <memory_resource>

#include "host/libs/zdnn/status.hpp"

namespace caper::zdnn {

using tensor::Tensor;
/// From dim4 to dim1.
using Dims = std::array<std::size_t, 4>;

inline constexpr std::size_t kPageBytes = 4096;
inline constexpr float kLargestDlfloat = 8'573'157'376.0F;

/// A sign, 6 bits of exponent and 9 of fraction. It has no subnormal numbers, and one code for both
/// NaN and infinity. It rounds to nearest, with ties away from zero.
class Dlfloat {
 public:
  explicit Dlfloat(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const int size = static_cast<int>(((word & 0x7FFF'FFFF) + (1 << 13)) >> 14) - kRebias;
    bits_ = static_cast<std::uint16_t>(word >> 31 << 15 |
                                       static_cast<unsigned>(std::clamp(size, 0, kNonnumeric)));
  }

  explicit operator float() const {
    const int size = bits_ & kNonnumeric;
    const int wide = size == 0 ? 0 : size == kNonnumeric ? 0x7FC0'0000 : (size + kRebias) << 14;
    return std::bit_cast<float>(std::uint32_t{bits_} >> 15 << 31 | static_cast<unsigned>(wide));
  }

 private:
  static constexpr int kRebias = (127 - 31) << 9;
  static constexpr int kNonnumeric = 0x7FFF;

  std::uint16_t bits_;
};

inline float rounded(float value) { return static_cast<float>(Dlfloat(value)); }
inline bool fits(float value) { return !std::isnan(rounded(value)); }

/// Rounds to an integer between the limits. NaN gives the lower one.
inline double clipped(double value, std::int8_t least, std::int8_t most) {
  return std::fmin(std::fmax(std::nearbyint(value), least), most);
}

inline Dims dims_of(const zdnn_tensor_desc& desc) {
  return {desc.dim4, desc.dim3, desc.dim2, desc.dim1};
}
inline std::size_t count_of(const Dims& dims) { return dims[0] * dims[1] * dims[2] * dims[3]; }
/// To whole sticks of DLFLOAT16.
inline std::size_t padded(std::size_t size) { return (size + 63) / 64 * 64; }

/// A tensor's elements in row-major order. A float holds every DLFLOAT16, int8 and index exactly.
struct Dense {
  explicit Dense(const Dims& sizes,
                 std::pmr::memory_resource* memory = std::pmr::new_delete_resource())
      : dims(sizes), values(count_of(sizes), memory) {}

  [[nodiscard]] Tensor view() { return {values, {dims[0], dims[1], dims[2], dims[3]}}; }
  /// Without dim3, which must be 1.
  [[nodiscard]] Tensor stack() { return {values, {dims[0], dims[2], dims[3]}}; }
  [[nodiscard]] Tensor flat() { return {values, {values.size()}}; }
  [[nodiscard]] float* row(std::size_t dim4, std::size_t dim3, std::size_t dim2) {
    return &values[((dim4 * dims[1] + dim3) * dims[2] + dim2) * dims[3]];
  }
  [[nodiscard]] bool fits_dlfloat() const;

  Dims dims;
  std::pmr::vector<float> values;
};

// These take a descriptor that has been checked.
Dense unstick(const zdnn_ztensor& tensor);
/// It leaves the padding between the elements as it is.
void stick(const Dense& dense, const zdnn_ztensor& tensor);

}  // namespace caper::zdnn
