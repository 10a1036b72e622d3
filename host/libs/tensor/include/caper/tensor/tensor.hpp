// A view of the program's own array. Include <caper/tensor.hpp>.
#pragma once

#include <caper/tensor/types.hpp>
#include <concepts>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

namespace caper::tensor {

namespace detail {
class Encoder;
}

/// The two 16-bit formats, for arrays of them. They round to nearest even.
struct Float16 {
  Float16() = default;
  explicit Float16(float value);
  operator float() const;

  std::uint16_t bits = 0;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);
  operator float() const;

  std::uint16_t bits = 0;
};

/// Sizes, strides or axes, outermost first. A negative axis counts from the end.
class Shape : public std::vector<std::int64_t> {
 public:
  Shape() = default;
  Shape(std::vector<std::int64_t> sizes) : vector(std::move(sizes)) {}
  /// So that `{rows, 4}` works, whatever kind of integer `rows` is.
  template <std::integral... Sizes>
  Shape(Sizes... sizes) : vector{static_cast<std::int64_t>(sizes)...} {}
};

std::size_t size_of(DataType type);

template <typename T>
constexpr DataType type_of() {
  using Element = std::remove_cv_t<T>;
  if constexpr (std::is_pointer_v<Element>) {
    return DataType::Pointer;
  } else if constexpr (std::signed_integral<Element> && sizeof(Element) != 2) {
    return sizeof(Element) == 1   ? DataType::Int8
           : sizeof(Element) == 4 ? DataType::Int32
                                  : DataType::Int64;
  } else if constexpr (std::same_as<Element, std::uint8_t>) {
    return DataType::UInt8;
  } else if constexpr (std::same_as<Element, bool>) {
    return DataType::Bool;
  } else if constexpr (std::same_as<Element, Float16> || std::same_as<Element, BFloat16>) {
    return std::same_as<Element, Float16> ? DataType::Float16 : DataType::BFloat16;
  } else {
    static_assert(std::same_as<Element, float>,
                  "no DataType is this type: give one with the pointer");
    return DataType::Float32;
  }
}

/// A pointer, a type, a shape of up to 6 dimensions, and strides. It owns nothing, and needs no
/// alignment. Strides count elements, and may be 0 or negative; without them it is row-major.
///
/// Nothing here throws for a mistake: the job that uses the tensor fails, and says what was wrong.
class Tensor {
 public:
  /// No tensor, for one that is optional.
  Tensor() = default;
  Tensor(void* data, DataType type, Shape shape, Shape strides = {});
  /// It can't be an output.
  Tensor(const void* data, DataType type, Shape shape, Shape strides = {});

  template <typename T>
  Tensor(T* data, Shape shape, Shape strides = {})
      : Tensor(static_cast<std::conditional_t<std::is_const_v<T>, const void*, void*>>(data),
               type_of<T>(), std::move(shape), std::move(strides)) {}

  /// From a vector, span or std::array, whose end the shape and strides must not pass.
  template <std::ranges::contiguous_range Elements>
    requires std::ranges::borrowed_range<Elements> &&
             (!std::is_array_v<std::remove_reference_t<Elements>>)
  Tensor(Elements&& elements, Shape shape, Shape strides = {})
      : Tensor(std::ranges::data(elements), std::move(shape), std::move(strides)) {
    require_within(std::ranges::size(elements));
  }

  /// What lies `offset` bytes into each of the blocks that a table points to.
  static Tensor in_block(DataType type, Shape shape, Shape strides = {}, std::size_t offset = 0);

  // Other views of the same memory.
  [[nodiscard]] Tensor transposed(std::int64_t first = -2, std::int64_t second = -1) const;
  [[nodiscard]] Tensor permuted(const Shape& axes) const;
  /// Every `step`th position from `begin` up to `end`. A negative step takes them from the last.
  [[nodiscard]] Tensor sliced(std::int64_t axis, std::int64_t begin, std::int64_t end,
                              std::int64_t step = 1) const;
  /// An integer q stands for (q - zero_point) * scale. A float tensor is quantised so as it enters
  /// the array, if the job's precision is Int8.
  [[nodiscard]] Tensor quantised(float scale, int zero_point = 0) const;

  explicit operator bool() const { return present_; }
  [[nodiscard]] const void* data() const { return data_; }
  [[nodiscard]] DataType type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Shape& strides() const { return strides_; }
  [[nodiscard]] bool writable() const { return writable_; }
  [[nodiscard]] std::optional<float> scale() const { return scale_; }
  [[nodiscard]] int zero_point() const { return zero_point_; }

 private:
  friend class detail::Encoder;

  void require_within(std::size_t elements);
  [[nodiscard]] Tensor flawed(std::string flaw) const;

  const void* data_ = nullptr;
  DataType type_ = DataType::Float32;
  bool present_ = false;
  bool writable_ = false;
  bool in_block_ = false;
  Shape shape_;
  Shape strides_;
  std::optional<float> scale_;
  int zero_point_ = 0;
  std::string flaw_;  ///< What was wrong with the way that it was made, or nothing.
};

/// Operations see images as [images, channels, height, width], and kernels as [filters, channels,
/// height, width]. These give those views of arrays that have their channels last, as zDNN's do.
inline Tensor from_nhwc(const Tensor& images) { return images.permuted({0, 3, 1, 2}); }
inline Tensor from_hwck(const Tensor& kernel) { return kernel.permuted({3, 2, 0, 1}); }

}  // namespace caper::tensor
