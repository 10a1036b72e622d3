#include <algorithm>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/kernels/kernels.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

/// As in NumPy, a vector is a matrix of one row or column, which the result then lacks.
template <typename Multiply>
View with_vectors(const View& a, const View& b, Multiply multiply) {
  if (a.rank() == 0 || b.rank() == 0) refuse("it can't multiply a scalar");
  View out = multiply(a.rank() == 1 ? a.with_axis(0) : a, b.rank() == 1 ? b.with_axis(1) : b);
  if (a.rank() == 1) out = out.at(out.rank() - 2, 0);
  return b.rank() == 1 ? out.at(out.rank() - 1, 0) : out;
}

Views lower_matmul(OperatorCall& call) {
  call.require_number();
  const Type type = call.require_one_type();
  return {with_vectors(call[0], call[1], [&](const View& a, const View& b) {
    return call.tracer.matmul(product_step(call, a, b, {}), type);
  })};
}

Views lower_gemm(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_number();
  const Type type = call.require_one_type();
  call.require_rank(kB, 2, 2);
  const double alpha = call.number("alpha", 1);
  const double beta = call.number("beta", 1);
  // Integers take a fractional factor in doubles.
  const bool widen = !is_float(type) && (alpha != 1 || beta != 1);
  const auto operand = [&](std::size_t slot, bool transposed) {
    const View view = widen ? tracer.cast(call[slot], Type::Float64) : call[slot];
    return transposed && view.rank() > 1 ? view.transposed() : view;
  };
  View bias = beta == 0 ? View() : operand(kBias, false);
  if (bias && beta != 1) bias = tracer.map_with(Function::Multiply, bias, beta);
  const auto multiply = [&](const View& a, const View& b) {
    Step step = product_step(call, a, b, bias);
    step.factor *= alpha;
    return tracer.cast(tracer.matmul(std::move(step), widen ? Type::Float64 : type), type);
  };
  return {
      with_vectors(operand(kA, call.flag("transA")), operand(kB, call.flag("transB")), multiply)};
}

void require_bytes(const View& x, const View& zero) {
  if (!is_byte(x.type)) {
    refuse("it takes int8 or uint8, not {}", name_of(x.type));
  }
  if (zero && zero.type != x.type)
    refuse("a zero point is {}, not {}", name_of(zero.type), name_of(x.type));
}

/// A card may have no uint8, but an operand less its zero point is the same with 128 off both.
std::pair<View, View> for_array(Tracer& tracer, const View& x, View zero) {
  if (zero.size() == 1) zero = zero ? tracer.reshape(zero, {}) : tracer.scalar(0, x.type);
  if (x.type == Type::Int8 || tracer.target().has(tensor::Feature::UnsignedBytes)) return {x, zero};
  const auto lowered = [&](const View& view) {
    return tracer.map(Function::Subtract, {view, tracer.scalar(128, Type::UInt8)}, Type::Int8);
  };
  return {lowered(x), lowered(zero)};
}

/// Zero points that are all one constant are that scalar.
View simplest(Tracer& tracer, const View& zero) {
  if (!tracer.program.is_constant(zero) || zero.size() <= 1) return zero;
  const std::vector<Index> points = read_all<Index>(View::of(tracer.evaluate(zero)));
  if (std::ranges::count(points, points[0]) != std::ssize(points)) return zero;
  return tracer.scalar(static_cast<double>(points[0]), zero.type);
}

Views lower_matmul_integer(OperatorCall& call) {
  return {integer_matmul(call.tracer, call[0], call[2], call[1], call[3])};
}

constexpr auto kProducts = std::to_array<NativeOperator>({
    {"Gemm", 2, 3, "alpha beta transA transB", lower_gemm},
    {"MatMul", 2, 2, "", lower_matmul},
    {"MatMulInteger", 2, 4, "", lower_matmul_integer},
});

}  // namespace

Step product_step(OperatorCall& call, const View& a, const View& b, const View& bias) {
  Step step{.in = {a, b, bias}, .factor = call.node.narrowed ? call.node.narrowed->scale : 1};
  if (call.node.narrowed && b.type == Type::Int8) {
    step.in.push_back(
        call.tracer.on_host({Type::Float32, {}}, {a}, [](const Views& in, const Views& out) {
          const double scale = int8_scale_of(in[0]);
          Cursor(out[0]).write(&scale, 1);
        }));
  }
  return step;
}

View integer_matmul(Tracer& tracer, const View& a, const View& a_zero, const View& b,
                    const View& b_zero) {
  require_bytes(a, a_zero);
  require_bytes(b, b_zero);
  const View by_row = simplest(tracer, a_zero);
  const View by_column = simplest(tracer, b_zero);
  return with_vectors(a, b, [&](const View& left, const View& right) {
    if (by_row.size() == 1 &&
        (by_column.size() == 1 || by_column.shape == Shape{right.extent(-1)})) {
      const auto [x, x_zero] = for_array(tracer, left, by_row);
      const auto [y, y_zero] = for_array(tracer, right, by_column);
      return tracer.matmul({.in = {x, y, {}, {}, x_zero, y_zero}}, Type::Int32);
    }
    const auto less = [&](const View& x, const View& zero) {
      if (!zero) return tracer.cast(x, Type::Int32);
      return tracer.map(Function::Subtract, {x, zero.broadcast(x.shape)}, Type::Int32);
    };
    return tracer.matmul(less(left, by_row.rank() == 1 ? by_row.with_axis(1) : by_row),
                         less(right, by_column));
  });
}

std::span<const NativeOperator> product_operators() { return kProducts; }

}  // namespace caper::graph::detail
