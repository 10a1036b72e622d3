// Matrix multiplies, of floats and quantised.
#include <numeric>
#include <span>

#include "host/libs/zdnn/call.hpp"

namespace caper::zdnn {
namespace {

using tensor::Comparison;

Comparison comparison_for(unsigned operation) {
  using enum Comparison;
  static constexpr std::array kComparisons{None,     Greater,   GreaterEqual, Equal,
                                           NotEqual, LessEqual, Less};
  require(operation < kComparisons.size(), ZDNN_FUNC_RC_F000, "the operation is unknown");
  return kComparisons[operation];
}

struct Product {
  /// Checks the operands' shapes, and gives the output's.
  [[nodiscard]] Dims dims() const {
    Dims first = checked_dims(a);
    Dims second = checked_dims(b);
    if (transpose_a) std::swap(first[2], first[3]);
    if (transpose_b) std::swap(second[2], second[3]);
    require(first[1] == 1 && second[1] == 1, ZDNN_INVALID_SHAPE,
            "a stack of matrices must be ZDNN_3DS");
    require(first[3] == second[2], ZDNN_INVALID_SHAPE, "a has {} columns, but b has {} rows",
            first[3], second[2]);
    require(first[0] == second[0] || (broadcast && std::min(first[0], second[0]) == 1),
            ZDNN_INVALID_SHAPE, "a is a stack of {}, but b of {}", first[0], second[0]);
    require_dims("c", c, {second[0], 1, 1, second[3]});
    return {std::max(first[0], second[0]), 1, first[2], second[3]};
  }

  const zdnn_ztensor *a, *b, *c;
  bool broadcast = true;
  bool transpose_a = false;
  bool transpose_b = false;
};

zdnn_status multiply(const char* function, const Product& product, unsigned operation,
                     zdnn_ztensor* out) {
  return operate(function, [&](Call& call) {
    const Tensor y = call.output(out, product.dims()).stack();
    Call::run({tensor::matmul(call.input(product.a).stack(), call.input(product.b).stack(), y,
                              {.bias = call.input(product.c).stack(),
                               .transpose_a = product.transpose_a,
                               .transpose_b = product.transpose_b,
                               .compare = comparison_for(operation)})});
  });
}

/// The exact product of two stacks of int8 values, from the card.
std::vector<double> integer_product(Dense& a, Dense& b, const Dims& dims) {
  // So many terms can't overflow the card's int32 sums.
  constexpr std::int64_t kTerms = 1 << 16;
  const std::vector<std::int8_t> a_bytes(a.values.begin(), a.values.end());
  const std::vector<std::int8_t> b_bytes(b.values.begin(), b.values.end());
  const Tensor first(a_bytes, a.stack().shape());
  const Tensor second(b_bytes, b.stack().shape());
  std::vector<std::int32_t> part(count_of(dims));
  std::vector<double> sums(part.size());
  for (std::int64_t begin = 0, inner = first.shape().back(); begin < inner; begin += kTerms) {
    const std::int64_t end = std::min(begin + kTerms, inner);
    Call::run({tensor::matmul(first.sliced(-1, begin, end), second.sliced(-2, begin, end),
                              Tensor(part, {dims[0], dims[2], dims[3]}))},
              tensor::Precision::Int8);
    std::ranges::transform(sums, part, sums.begin(), std::plus());
  }
  return sums;
}

/// Turns sums of a * b into sums of (a - a_offset) * (b - b_offset). The card's own zero points
/// won't do, as zDNN's offsets need not be integers.
void subtract_offsets(std::vector<double>& sums, const Dims& dims, Dense& a, double a_offset,
                      Dense& b, double b_offset) {
  const std::size_t inner = a.dims[3];
  double* sum = sums.data();
  for (std::size_t matrix = 0; matrix < dims[0]; ++matrix) {
    std::vector<double> columns(dims[3]);
    for (std::size_t k = 0; k < inner; ++k) {
      const float* const row = b.row(matrix % b.dims[0], 0, k);
      for (std::size_t j = 0; j < dims[3]; ++j) columns[j] += row[j] - b_offset;
    }
    for (std::size_t i = 0; i < dims[2]; ++i) {
      const float* const row = a.row(matrix % a.dims[0], 0, i);
      const double row_term = b_offset * std::accumulate(row, row + inner, 0.0);
      for (const double column : columns) *sum++ -= row_term + a_offset * column;
    }
  }
}

bool holds(Comparison comparison, double left, double right) {
  using enum Comparison;
  if (left == right)
    return comparison == GreaterEqual || comparison == Equal || comparison == LessEqual;
  return comparison == NotEqual ||
         (left > right ? comparison == Greater || comparison == GreaterEqual
                       : comparison == Less || comparison == LessEqual);
}

double scale_of(const zdnn_ztensor& tensor) {
  require(fits(tensor.rec_scale), ZDNN_INVALID_SCALE, "a rec_scale is {}", tensor.rec_scale);
  require(fits(tensor.offset), ZDNN_INVALID_OFFSET, "an offset is {}", tensor.offset);
  require(rounded(tensor.rec_scale) != 0, ZDNN_FUNC_RC_F002,
          "a tensor has no scale, or one that is too large");
  return 1.0 / tensor.rec_scale;
}

}  // namespace
}  // namespace caper::zdnn

using namespace caper::zdnn;

zdnn_status zdnn_matmul_op(const zdnn_ztensor* a, const zdnn_ztensor* b, const zdnn_ztensor* c,
                           zdnn_matmul_ops operation, zdnn_ztensor* out) {
  return multiply(__func__, {a, b, c, false}, operation, out);
}

zdnn_status zdnn_matmul_bcast_op(const zdnn_ztensor* a, const zdnn_ztensor* b,
                                 const zdnn_ztensor* c, zdnn_matmul_bcast_ops operation,
                                 zdnn_ztensor* out) {
  return multiply(__func__, {a, b, c}, operation, out);
}

zdnn_status zdnn_matmul_transpose_op(const zdnn_ztensor* a, const zdnn_ztensor* b,
                                     const zdnn_ztensor* c, bool transpose_a, bool transpose_b,
                                     zdnn_matmul_ops operation, zdnn_ztensor* out) {
  return multiply(__func__, {a, b, c, true, transpose_a, transpose_b}, operation, out);
}

zdnn_status zdnn_quantized_matmul_op(const zdnn_ztensor* a, const zdnn_ztensor* b,
                                     const zdnn_ztensor* c, zdnn_matmul_ops operation,
                                     int8_t clip_min, int8_t clip_max, bool disable_clipping,
                                     bool dequantize, bool pre_computed, void* /*work_area*/,
                                     zdnn_ztensor* out) {
  return operate(__func__, [&](Call& call) {
    const Dims dims = Product{a, b, c}.dims();
    const Comparison comparison = comparison_for(operation);
    require(a->transformed_desc->format == ZDNN_FORMAT_4DFEATURE &&
                b->transformed_desc->format == ZDNN_FORMAT_4DWEIGHTS,
            ZDNN_FUNC_RC_F001, "b must be QUANTIZED_WEIGHTS_INT8, and a must not");
    require(clip_min < clip_max, ZDNN_INVALID_CLIPPING_VALUE, "clip_min is not below clip_max");
    require(!pre_computed || b->offset == 0, ZDNN_INVALID_OFFSET,
            "b's offset can't have been folded into c");
    const bool on_the_fly = a->transformed_desc->type == ZDNN_DLFLOAT16;
    Dense first = call.input(a, on_the_fly ? ZDNN_DLFLOAT16 : ZDNN_BINARY_INT8);
    Dense& second = call.input(b, ZDNN_BINARY_INT8, ZDNN_FORMAT_4DWEIGHTS);
    Dense& third = call.input(c, pre_computed ? ZDNN_DLFLOAT16 : ZDNN_BINARY_INT8);
    Dense& y = call.output(out, dims);
    const double scale = scale_of(*a) * scale_of(*b);
    const double c_scale = pre_computed ? 1 : scale_of(*c);
    const double y_scale = comparison == Comparison::None ? scale_of(*out) : 1;

    for (float& value : std::span(first.values).first(on_the_fly ? first.values.size() : 0)) {
      value =
          static_cast<float>(clipped(double{value} * a->rec_scale + a->offset, clip_min, clip_max));
    }
    std::vector<double> sums = integer_product(first, second, dims);
    if (!pre_computed) subtract_offsets(sums, dims, first, a->offset, second, b->offset);

    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double term = third.row(i / (dims[2] * dims[3]) % third.dims[0], 0, 0)[i % dims[3]];
      // A pre-computed c is in the units of the sum for a comparison, and else of the output.
      if (comparison != Comparison::None) {
        const double threshold = pre_computed ? scale * term : c_scale * (term - c->offset);
        y.values[i] = holds(comparison, scale * sums[i], threshold) ? 1 : 0;
        continue;
      }
      double q = scale / y_scale * sums[i] +
                 (pre_computed ? term : c_scale / y_scale * (term - c->offset) + out->offset);
      if (!disable_clipping) q = clipped(q, clip_min, clip_max);
      y.values[i] = static_cast<float>(dequantize ? (q - out->offset) * y_scale : q);
    }
  });
}
