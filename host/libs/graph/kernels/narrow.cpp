#include "host/libs/graph/kernels/narrow.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>

#include "host/libs/graph/kernels/cursor.hpp"

namespace caper::graph::detail {
namespace {

struct FloatFormat {
  int fraction_bits;
  int bias;
  int largest;        ///< The code of the largest finite value.
  int nan = -1;       ///< The code of NaN, if there is one.
  int infinity = -1;  ///< Likewise.
};

FloatFormat format_of(Type type) {
  // clang-format off
  switch (type) {
    case Type::Float8E4M3FN: return {3, 7, 0x7E, 0x7F};
    case Type::Float8E4M3FNUZ: return {3, 8, 0x7F, 0x80};
    case Type::Float8E5M2: return {2, 15, 0x7B, 0x7E, 0x7C};
    case Type::Float8E5M2FNUZ: return {2, 16, 0x7F, 0x80};
    case Type::Float8E8M0: return {0, 127, 0xFE, 0xFF};
    case Type::Float6E2M3: return {3, 1, 0x1F};
    case Type::Float6E3M2: return {2, 3, 0x1F};
    default: return {1, 1, 0x7};
  }
  // clang-format on
}

double value_of(Type type, int byte) {
  const int sign = 1 << (bits_of(type) - 1);
  byte &= 2 * sign - 1;
  if (!is_float(type)) return is_signed_integer(type) && byte >= sign ? byte - 2 * sign : byte;
  const FloatFormat format = format_of(type);
  if (byte == format.nan) return NAN;
  if (type == Type::Float8E8M0) return std::ldexp(1.0, byte - format.bias);
  const int code = byte % sign;
  const int one = 1 << format.fraction_bits;
  const double size =
      code == format.infinity ? INFINITY
      : code > format.largest
          ? NAN
          : std::ldexp(code < one ? code : one + code % one,
                       std::max(code / one, 1) - format.bias - format.fraction_bits);
  return byte >= sign ? -size : size;
}

int float_code(Type type, double value) {
  const FloatFormat format = format_of(type);
  const int sign = std::signbit(value) ? 1 << (bits_of(type) - 1) : 0;
  if (std::isnan(value))
    return format.nan < 0 ? (1 << (bits_of(type) - 1)) - sign : format.nan | sign;
  const double size = std::min(std::abs(value), 0x1p200);
  const int exponent = std::ilogb(std::max(size, std::ldexp(1.0, 1 - format.bias)));
  if (type == Type::Float8E8M0) {
    const int nearest = std::ilogb(std::max(size, 0x1p-127) * 4 / 3) + format.bias;
    return value > 0 ? std::min(nearest, format.nan) : format.nan;
  }
  // A fraction that rounds up to the next power of two carries into the exponent.
  const int code =
      ((exponent + format.bias - 1) << format.fraction_bits) +
      static_cast<int>(std::nearbyint(std::ldexp(size, format.fraction_bits - exponent)));
  if (code > format.largest)
    return sign | (format.infinity >= 0 ? format.infinity : std::max(format.nan, format.largest));
  return code == 0 && format.nan == 0x80 ? 0 : sign | code;
}

}  // namespace

const std::array<double, 256>& narrow_values(Type type) {
  static const auto kTables = [] {
    std::map<Type, std::array<double, 256>> tables;
    for (auto each = Type::Float8E4M3FN; each <= kLastType;
         each = static_cast<Type>(static_cast<int>(each) + 1)) {
      for (int byte = 0; double& value : tables[each]) value = value_of(each, byte++);
    }
    return tables;
  }();
  return kTables.at(type);
}

std::uint8_t narrow_byte(Type type, double value) {
  if (is_float(type)) return static_cast<std::uint8_t>(float_code(type, value));
  const auto [least, most] = range_of<double>(type);
  return narrow_byte(type, value > least - 1 && value < most + 1 ? static_cast<int>(value) : 0);
}

double largest_finite(Type type) {
  if (is_narrow(type)) return value_of(type, format_of(type).largest);
  if (type == Type::Float16) return 0x1.FFCp15;
  if (type == Type::BFloat16) return 0x1.FEp127;
  return type == Type::Float32 ? FLT_MAX : DBL_MAX;
}

}  // namespace caper::graph::detail
