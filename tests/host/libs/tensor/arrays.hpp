// Tensors with random values in random layouts, and the comparison with a float64 reference.
#pragma once

#include <fmt/ranges.h>

#include <caper/tensor.hpp>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "tests/host/api/support.hpp"
#include "tests/support/soak.hpp"

namespace caper::tensor::test {

using namespace caper::test;
using Index = std::int64_t;
using Position = std::array<Index, 6>;
inline constexpr DataType kF32 = DataType::Float32, kF16 = DataType::Float16,
                          kBf16 = DataType::BFloat16;

/// Half of the spacing of float32 at 1, which bounds the relative error of one rounding.
inline constexpr double kUnit = 0x1p-24;

inline double unit_of(DataType type) {
  return type == kF16 ? 0x1p-11 : type == kBf16 ? 0x1p-8 : type == kF32 ? kUnit : 0;
}

/// What rounding to the type may add to an error.
inline double rounding(DataType type, double size) {
  return unit_of(type) * size + (type == kF16 ? 0x1p-25 : type == kBf16 ? 0x1p-134 : 0x1p-149);
}

class Rng {
 public:
  explicit Rng(std::uint64_t seed) : engine_(seed) {}

  Index between(Index least, Index most) {
    return std::uniform_int_distribution(least, most)(engine_);
  }
  double real(double least, double most) {
    return std::uniform_real_distribution(least, most)(engine_);
  }
  bool one_in(Index count) { return between(1, count) == 1; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  DataType float_type() { return pick({kF32, kF32, kF16, kBf16}); }

  /// Mostly on or beside the edge of a vector, the array, a line, a page or a tile.
  Index size(Index most) {
    const Index edge =
        pick<Index>({1, 4, 8, 16, 32, 64, 128, 256, 1024, 1632, 2048}) + between(-1, 1);
    return edge >= 1 && edge <= most ? edge : between(1, most);
  }

  Shape shape(Index rank, Index most_elements) {
    Shape sizes;
    for (Index axis = 0; axis < rank; ++axis) {
      sizes.push_back(size(most_elements));
      most_elements /= sizes.back();
    }
    std::ranges::shuffle(sizes, engine_);
    return sizes;
  }

  /// One that broadcasts to `sizes`.
  Shape part_of(Shape sizes) {
    for (Index& one : sizes) one = one_in(3) ? 1 : one;
    while (!sizes.empty() && sizes.front() == 1 && one_in(2)) sizes.erase(sizes.begin());
    return sizes;
  }

  std::mt19937_64& engine() { return engine_; }

 private:
  std::mt19937_64 engine_;
};

inline Index count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

/// Calls `visit(position)` in row-major order.
template <typename Visit>
void for_each_position(const Shape& shape, Visit visit) {
  Position at{};
  for (Index left = count_of(shape); left > 0; --left) {
    visit(at);
    for (std::size_t axis = shape.size(); axis-- > 0; at[axis] = 0) {
      if (++at[axis] < shape[axis]) break;
    }
  }
}

/// Owns a tensor's memory, with known bytes in every gap and around it.
class Array {
 public:
  enum Layout : std::uint8_t { kAny, kDense };

  Array(Rng& rng, DataType type, Shape shape, Layout layout = kAny)
      : type_(type), shape_(std::move(shape)), strides_(shape_) {
    std::vector<std::size_t> order(shape_.size());
    std::iota(order.rbegin(), order.rend(), 0);
    const bool odd = layout == kAny && !rng.one_in(3);
    if (odd && rng.one_in(2)) std::ranges::shuffle(order, rng.engine());
    const auto bytes = static_cast<Index>(size_of(type));
    Index span = odd && rng.one_in(6) ? 2 : 1;
    Index first = 0;
    for (const std::size_t axis : order) {
      const bool backward = odd && rng.one_in(8) && shape_[axis] > 0;
      strides_[axis] = backward ? -span : span;
      first += backward ? span * (shape_[axis] - 1) : 0;
      span =
          span * std::max<Index>(shape_[axis], 1) + (odd && rng.one_in(3) ? rng.between(1, 5) : 0);
    }
    bytes_.assign(static_cast<std::size_t>(span * bytes + 3 * kPage), kUntouched);
    const Index page = 2 * kPage - static_cast<Index>(address_of(bytes_.data()) % kPage);
    start_ = page + first * bytes -
             (layout == kAny ? rng.pick<Index>({0, bytes, 64, 128, rng.between(1, 200)}) : 0);
  }

  /// With values from `least` to `most`, rounded to the type.
  Array(Rng& rng, DataType type, Shape shape, double least, double most, Layout layout = kAny)
      : Array(rng, type, std::move(shape), layout) {
    for_each_position(shape_, [&](const Position& at) { set(at, rng.real(least, most)); });
  }

  Array(Array&&) = default;
  Array& operator=(Array&&) = default;

  operator Tensor() { return {&bytes_[static_cast<std::size_t>(start_)], type_, shape_, strides_}; }
  Tensor tensor() { return *this; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] DataType type() const { return type_; }
  [[nodiscard]] const std::vector<unsigned char>& bytes() const { return bytes_; }
  void restore(const std::vector<unsigned char>& bytes) {
    std::ranges::copy(bytes, bytes_.begin());
  }

  double operator[](const Position& at) const {
    double value = 0;
    as_element([&](auto element) {
      std::memcpy(&element, bytes_.data() + offset_of(at), sizeof element);
      value = static_cast<double>(element);
    });
    return value;
  }

  /// At a position in a shape of `rank` dimensions, to which this broadcasts.
  [[nodiscard]] double broadcast(const Position& at, std::size_t rank) const {
    Position own{};
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      own[axis] = shape_[axis] == 1 ? 0 : at[rank - shape_.size() + axis];
    }
    return (*this)[own];
  }

  void set(const Position& at, double value) {
    as_element([&]<typename Element>(Element) {
      const auto element = std::is_integral_v<Element>
                               ? Element(static_cast<float>(std::floor(value)))
                               : Element(static_cast<float>(value));
      std::memcpy(bytes_.data() + offset_of(at), &element, sizeof element);
    });
  }

  [[nodiscard]] bool gaps_are_untouched() const {
    std::vector<unsigned char> gaps = bytes_;
    for_each_position(shape_, [&](const Position& at) {
      std::memset(gaps.data() + offset_of(at), kUntouched, size_of(type_));
    });
    return gaps == std::vector<unsigned char>(gaps.size(), kUntouched);
  }

  [[nodiscard]] std::string text() const {
    return fmt::format("type {}, shape [{}], strides [{}]", static_cast<int>(type_),
                       fmt::join(shape_, ", "), fmt::join(strides_, ", "));
  }

 private:
  static constexpr Index kPage = 4096;
  /// In every float type it is NaN, so an element that was never written can't pass.
  static constexpr unsigned char kUntouched = 0xFF;

  [[nodiscard]] Index offset_of(const Position& at) const {
    Index offset = 0;
    const Index* strides = strides_.data();
    for (std::size_t axis = 0, rank = strides_.size(); axis < rank; ++axis)
      offset += at[axis] * strides[axis];
    return start_ + offset * static_cast<Index>(size_of(type_));
  }

  template <typename Use>
  void as_element(Use use) const {
    if (type_ == kF32) use(float{});
    if (type_ == DataType::Float16) use(Float16{});
    if (type_ == DataType::BFloat16) use(BFloat16{});
    if (type_ == DataType::Int8 || type_ == DataType::Bool) use(std::int8_t{});
    if (type_ == DataType::UInt8) use(std::uint8_t{});
    if (type_ == DataType::Int32) use(std::int32_t{});
    if (type_ == DataType::Int64) use(std::int64_t{});
  }

  DataType type_;
  Shape shape_;
  Shape strides_;
  std::vector<unsigned char> bytes_;
  Index start_ = 0;
};

/// The exact result, and a bound on the error before it is rounded to the output's type.
struct Expected {
  double value;
  double error = 0;
};

/// False for NaN, on either side.
inline bool is_close(double got, Expected expected, DataType type) {
  const double tolerance =
      expected.error + rounding(type, std::abs(expected.value) + expected.error);
  return got == expected.value ||
         (std::isfinite(tolerance) && std::abs(got - expected.value) <= tolerance);
}

template <typename Reference>
testing::AssertionResult matches(const Array& out, Reference reference) {
  std::string wrong;
  for_each_position(out.shape(), [&](const Position& at) {
    const Expected expected = reference(at);
    if (!wrong.empty() || is_close(out[at], expected, out.type())) return;
    wrong = fmt::format("at [{}] it is {}, not {} within {}", fmt::join(at, ", "), out[at],
                        expected.value, expected.error);
  });
  if (wrong.empty() && !out.gaps_are_untouched()) wrong = "a byte beside it has changed";
  if (wrong.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the output of " << out.text() << ": " << wrong;
}

/// That of tests/small-tensor.afu. Its buffers hold 1,632 elements, so small tensors have many
/// tiles.
inline constexpr Design kSmallDesign{.array_size = 4, .vector_width = 4, .scratchpad_kib = 64};

/// Calls `test(dice, accelerator)` for each seed, on C++ AFUs of each kind in turn.
template <typename Test>
void for_each_seed(unsigned quick, Test test) {
  std::array accelerators{Accelerator({.design = kSmallDesign}), Accelerator(Options{}),
                          Accelerator({.design = {.scratchpad_kib = 256}, .threads = 3}),
                          Accelerator({.card = {.speed = Speed::Timed, .profile = "on-chip"},
                                       .design = {.scratchpad_kib = 1024},
                                       .threads = 2}),
                          Accelerator({.card = {.speed = Speed::Timed}, .design = kSmallDesign})};
  for (std::uint64_t seed = 0; seed < soak_or(30 * quick, quick) && !testing::Test::HasFailure();
       ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Rng rng(seed);
    test(rng, accelerators[seed % accelerators.size()]);
  }
}

}  // namespace caper::tensor::test
