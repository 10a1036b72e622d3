#include "host/libs/graph/kernels/cursor.hpp"

#include "host/libs/graph/kernels/narrow.hpp"

namespace caper::graph::detail {
namespace {

/// Any byte but 0 is true, which a bool would not allow.
struct BoolByte {
  std::uint8_t byte;
};

template <typename Use>
void with_element(Type type, Use use) {
  // clang-format off
  switch (type) {
    case Type::Float32: return use(float{});
    case Type::Float16: return use(tensor::Float16{});
    case Type::BFloat16: return use(tensor::BFloat16{});
    case Type::Float64: return use(double{});
    case Type::Int8: return use(std::int8_t{});
    case Type::Int16: return use(std::int16_t{});
    case Type::Int32: return use(std::int32_t{});
    case Type::Int64: return use(std::int64_t{});
    case Type::UInt8: return use(std::uint8_t{});
    case Type::UInt16: return use(std::uint16_t{});
    case Type::UInt32: return use(std::uint32_t{});
    case Type::UInt64: return use(std::uint64_t{});
    default: return use(BoolByte{});
  }
  // clang-format on
}

/// A float that is too large for 64 bits saturates, and NaN gives 0. Narrower integers then wrap.
template <typename To, typename From>
To converted(From x) {
  if constexpr (std::same_as<From, BoolByte>) {
    return x.byte != 0 ? To{1} : To{0};
  } else if constexpr (std::same_as<To, BoolByte>) {
    return {x != 0};
  } else if constexpr (std::is_class_v<From>) {
    return converted<To>(static_cast<float>(x));
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(x));
  } else if constexpr (std::floating_point<From> && std::integral<To>) {
    using Wide = std::conditional_t<std::same_as<To, std::uint64_t>, To, std::int64_t>;
    using Limits = std::numeric_limits<Wide>;
    if (std::isnan(x)) return 0;
    return static_cast<To>(x >= static_cast<From>(Limits::max())   ? Limits::max()
                           : x <= static_cast<From>(Limits::min()) ? Limits::min()
                                                                   : static_cast<Wide>(x));
  } else {
    return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here.
  }
}

}  // namespace

Cursor::Cursor(const View& view) : type_(view.type), base_(view.data()) {
  const Index bytes = bytes_of(type_);
  for (std::size_t axis = view.rank(); axis-- > 0;) {
    if (view.shape[axis] == 1) continue;
    const Index stride = view.strides[axis] * bytes;
    if (!axes_.empty() && stride == axes_.back().stride * axes_.back().size) {
      axes_.back().size *= view.shape[axis];
    } else {
      axes_.push_back({view.shape[axis], stride, 0});
    }
  }
  if (axes_.empty()) axes_.push_back({1, bytes, 0});
}

void Cursor::advance(Index length) {
  for (Axis& axis : axes_) {
    axis.position += length;
    offset_ += length * axis.stride;
    if (axis.position < axis.size) return;
    offset_ -= axis.size * axis.stride;
    axis.position = 0;
    length = 1;
  }
}

template <typename Lane>
void Cursor::read(Lane* into, Index count) {
  if (is_narrow(type_)) {
    const std::array<double, 256>& values = narrow_values(type_);
    return runs(count, [&](const std::byte* at, Index stride, Index length) {
      for (Index i = 0; i < length; ++i)
        *into++ = converted<Lane>(values[std::to_integer<std::size_t>(at[i * stride])]);
    });
  }
  with_element(type_, [&](auto element) {
    runs(count, [&](const std::byte* at, Index stride, Index length) {
      for (Index i = 0; i < length; ++i) {
        decltype(element) x;
        std::memcpy(static_cast<void*>(&x), at + i * stride, sizeof x);
        into[i] = converted<Lane>(x);
      }
      into += length;
    });
  });
}

template <typename Lane>
void Cursor::write(const Lane* from, Index count) {
  if (is_narrow(type_)) {
    return runs(count, [&](std::byte* at, Index stride, Index length) {
      for (Index i = 0; i < length; ++i) at[i * stride] = std::byte{narrow_byte(type_, *from++)};
    });
  }
  with_element(type_, [&](auto element) {
    runs(count, [&](std::byte* at, Index stride, Index length) {
      for (Index i = 0; i < length; ++i) {
        const auto x = converted<decltype(element)>(from[i]);
        std::memcpy(at + i * stride, &x, sizeof x);
      }
      from += length;
    });
  });
}

template void Cursor::read(float*, Index);
template void Cursor::read(double*, Index);
template void Cursor::read(std::int64_t*, Index);
template void Cursor::read(std::uint64_t*, Index);
template void Cursor::write(const double*, Index);
template void Cursor::write(const std::int64_t*, Index);
template void Cursor::write(const std::uint64_t*, Index);

}  // namespace caper::graph::detail
