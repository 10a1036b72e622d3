#include <algorithm>
#include <numbers>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/kernels/kernels.hpp"

namespace caper::graph::detail {
namespace {

template <typename Lane>
Lane negated(Lane x) {
  return times(x, static_cast<Lane>(-1));
}

template <typename Lane>
Lane quotient(Lane a, Lane b) {
  if constexpr (std::integral<Lane>) {
    if (b == 0) refuse("an integer is divided by zero");
    if (std::signed_integral<Lane> && b == static_cast<Lane>(-1)) return negated(a);
  }
  return a / b;
}

template <typename Lane>
Lane remainder_of(Lane a, Lane b) {
  if constexpr (std::integral<Lane>) {
    return plus(a, negated(times(quotient(a, b), b)));
  } else {
    return std::fmod(a, b);
  }
}

template <typename Lane>
Lane power(Lane base, Lane exponent) {
  if constexpr (std::integral<Lane>) {
    if (exponent < Lane{} && base != 1 && base != static_cast<Lane>(-1)) return 0;
    Lane result = 1;
    for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) result = times(result, base);
      base = times(base, base);
    }
    return result;
  } else {
    return std::pow(base, exponent);
  }
}

/// Those of floats alone.
double (*float_function(Function function))(double) {
  using std::numbers::pi, std::numbers::sqrt2;
  // clang-format off
  switch (function) {
    case Function::Log: return [](double x) { return std::log(x); };
    case Function::Exp: return [](double x) { return std::exp(x); };
    case Function::Sqrt: return [](double x) { return std::sqrt(x); };
    case Function::Tanh: return [](double x) { return std::tanh(x); };
    case Function::Sigmoid: return [](double x) { return 1 / (1 + std::exp(-x)); };
    case Function::Erf: return [](double x) { return std::erf(x); };
    case Function::Floor: return [](double x) { return std::floor(x); };
    case Function::Ceil: return [](double x) { return std::ceil(x); };
    case Function::Round: return [](double x) { return x - std::remainder(std::isinf(x) ? 0 : x, 1); };
    case Function::Sin: return [](double x) { return std::sin(x); };
    case Function::Cos: return [](double x) { return std::cos(x); };
    case Function::Softplus: return [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); };
    case Function::GeluErf: return [](double x) { return x * std::erfc(-x / sqrt2) / 2; };
    default: return [](double x) { return x / (1 + std::exp(-2 * std::sqrt(2 / pi) * (x + 0.044715 * x * x * x))); };
  }
  // clang-format on
}

/// Leaves the results in `x`.
template <typename Lane>
void map_piece(const Step& step, Type type, std::span<Lane> x, const Lane* y, const Lane* z) {
  const auto each = [&](auto formula) {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<Lane>(formula(x[i], y[i]));
  };
  const auto real = [](Lane value) { return static_cast<double>(value); };
  const auto [least, most] = range_of<double>(type);
  // clang-format off
  switch (step.function) {
    case Function::Add: return each(plus<Lane>);
    case Function::Subtract: return each([](Lane a, Lane b) { return plus(a, negated(b)); });
    case Function::Multiply: return each(times<Lane>);
    case Function::Divide: return each(quotient<Lane>);
    case Function::Minimum: return each([](Lane a, Lane b) { return a < b || is_nan(a) ? a : b; });
    case Function::Maximum: return each([](Lane a, Lane b) { return a > b || is_nan(a) ? a : b; });
    case Function::Power: return each(power<Lane>);
    case Function::Remainder: return each(remainder_of<Lane>);
    case Function::Modulo: return each([](Lane a, Lane b) {
        const Lane left = remainder_of(a, b);
        return left != 0 && (left < Lane{}) != (b < Lane{}) ? plus(left, b) : left;
      });
    case Function::Quantise: return each([&, low = least, high = most](Lane a, Lane b) {
        const double whole = is_nan(a) ? 0 : float_function(Function::Round)(real(a));
        return std::clamp(whole + real(b), low, high);
      });
    case Function::Equal: return each(std::equal_to());
    case Function::Greater: return each(std::greater());
    case Function::GreaterOrEqual: return each(std::greater_equal());
    case Function::Relu: return each([&](Lane a, Lane) {
        return a <= Lane{} ? Lane{} : real(a) > step.clip ? static_cast<Lane>(step.clip) : a;
      });
    case Function::LeakyRelu: return each([&](Lane a, Lane) { return real(a) * (a < Lane{} ? step.factor : 1); });
    case Function::Abs: return each([](Lane a, Lane) { return a < Lane{} ? negated(a) : plus(a, Lane{}); });
    case Function::Sign: return each([](Lane a, Lane) { return a > Lane{} ? Lane{1} : a < Lane{} ? static_cast<Lane>(-1) : a; });
    case Function::Where:
      for (std::size_t i = 0; i < x.size(); ++i) x[i] = x[i] != 0 ? y[i] : z[i];
      return;
    default: return each([&, curve = float_function(step.function)](Lane a, Lane) { return curve(real(a)); });
  }
  // clang-format on
}

}  // namespace

void map_elements(const Step& step, const Views& in, const View& out) {
  constexpr Index kPiece = 256;
  const Shape order = out.stride_order();
  std::vector<Cursor> readers;
  readers.reserve(in.size());
  Type widest = in.back().type;
  for (const View& view : in) {
    readers.emplace_back(view.broadcast(out.shape).permuted(order));
    if (is_float(view.type)) widest = view.type;
  }
  Cursor writer(out.permuted(order));
  with_lane(widest, [&](auto lane) {
    std::array<std::array<decltype(lane), kPiece>, 3> pieces{};
    for (Index left = out.size(); left > 0; left -= kPiece) {
      const Index count = std::min(left, kPiece);
      for (std::size_t i = 0; i < readers.size(); ++i) readers[i].read(pieces[i].data(), count);
      map_piece(step, out.type, std::span(pieces[0].data(), static_cast<std::size_t>(count)),
                pieces[1].data(), pieces[2].data());
      writer.write(pieces[0].data(), count);
    }
  });
}

}  // namespace caper::graph::detail
