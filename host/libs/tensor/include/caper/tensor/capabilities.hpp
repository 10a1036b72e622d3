// What an accelerator can do. Include <caper/tensor.hpp>.
#pragma once

#include <caper/tensor/operations.hpp>

namespace caper::tensor {

std::string_view name_of(Feature feature);

struct Limits {
  static constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();

  /// Of any tensor, with the last dimension last.
  std::array<std::int64_t, 6> shape{kNone, kNone, kNone, kNone, kNone, kNone};
  std::int64_t tensor_bytes = kNone;
  std::int64_t kernel = kNone;  ///< On a side, unless the window is the whole image.
  std::int64_t convolution_stride = kNone;
  std::int64_t pool_stride = kNone;
};

/// A plain value. By default it is empty.
class Capabilities {
 public:
  static Capabilities everything();
  /// As zDNN documents the z16 and the z17. Bfloat16 stands in for their own 16-bit format.
  static Capabilities telum_1();
  static Capabilities telum_2();
  /// What tensor-rtl has, to hold the C++ AFU to the same.
  static Capabilities tensor_rtl();
  /// "everything", "telum-1", "telum-2" or "tensor-rtl". Throws std::invalid_argument.
  static Capabilities named(std::string_view name);

  [[nodiscard]] bool has(Feature feature) const;
  [[nodiscard]] std::vector<Feature> features() const;
  [[nodiscard]] Capabilities with(Feature feature) const;
  [[nodiscard]] Capabilities without(Feature feature) const;

  /// What the operation needs beyond these, in words; or nothing. A mistake in it is not looked
  /// for.
  [[nodiscard]] std::optional<std::string> lacks(const Operation& operation,
                                                 Precision precision = Precision::Float32) const;

  Limits limits;

 private:
  std::uint64_t bits_ = 0;
};

}  // namespace caper::tensor
