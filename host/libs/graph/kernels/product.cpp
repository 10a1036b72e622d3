// Matrix multiplies and convolutions, both as sums over lists of offsets.
#include <algorithm>

#include "afu/tensor/kernels/kernels.hpp"
#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/kernels/kernels.hpp"
#include "host/libs/graph/memory.hpp"

namespace caper::graph::detail {
namespace {

/// out[i][j] is the sum over k of a[rows[i] + a_taps[k]] * b[b_taps[k] + j * b_pitch].
struct ProductOffsets {
  std::vector<Index> rows;
  std::vector<Index> a_taps;
  std::vector<Index> b_taps;
  Index b_pitch;
  Index columns;
};

/// The type that sums are made in.
Type sum_type(Type result) {
  return is_card_float(result) ? Type::Float32 : is_float(result) ? Type::Float64 : Type::Int64;
}

/// An operand in that type, less its columns' zero points, with offsets that 32 bits hold.
Array summable(const View& view, Type type, const View& zero) {
  Index span = 0;
  for (std::size_t axis = 0; axis < view.rank(); ++axis) {
    span += std::abs(view.strides[axis]) * (view.shape[axis] - 1);
  }
  if (view.type == type && !zero && span < kMostElements) return view.array();
  Array copy = view.array().copy_as(type);
  if (!zero) return copy;
  const std::vector<Index> points = read_all<Index>(zero);
  std::size_t place = 0;
  for (Index& x : copy.values<Index>()) x -= points[place++ % points.size()];
  return copy;
}

class Multiplier {
 public:
  Multiplier(const Step& step, ProductOffsets sums) : step_(step), offsets_(std::move(sums)) {
    for (const auto& [from, to] : {std::pair{&offsets_.rows, &rows_},
                                   {&offsets_.a_taps, &a_taps_},
                                   {&offsets_.b_taps, &b_taps_}}) {
      to->assign(from->begin(), from->end());
    }
  }

  /// `bias` and `out` have the columns last.
  void multiply(const View& a, const View& b, const View& bias, const View& out) {
    if (a.type == Type::Int64) return multiply_as<Index, Index>(a, b, bias, out);
    if (a.type == Type::Float64) return multiply_as<double, double>(a, b, bias, out);
    multiply_as<float, double>(a, b, bias, out);
  }

 private:
  static constexpr Index kRowsAtOnce = 96;

  template <typename T>
  void sum_block(const T* a, const T* b, Index first, Index rows, T* sums, Index pitch) const {
    if constexpr (std::same_as<T, float>) {
      tensor::core::usable_kernels().front()->multiply(
          {a, rows_.data() + first, a_taps_.data(), b, b_taps_.data(), offsets_.b_pitch, sums,
           pitch, rows, std::ssize(a_taps_), offsets_.columns, true, false});
    } else {
      for (Index i = 0; i < rows; ++i, sums += pitch) {
        std::fill_n(sums, offsets_.columns, 0);
        for (std::size_t k = 0; k < a_taps_.size(); ++k) {
          const T x = a[rows_[static_cast<std::size_t>(first + i)] + a_taps_[k]];
          for (Index j = 0; j < offsets_.columns; ++j) {
            sums[j] = plus(sums[j], times(x, b[b_taps_[k] + j * offsets_.b_pitch]));
          }
        }
      }
    }
  }

  template <typename T, typename Lane>
  void multiply_as(const View& a, const View& b, const View& bias, const View& out) {
    using tensor::core::kWidestPanel;
    const Index pitch = (offsets_.columns + kWidestPanel - 1) / kWidestPanel * kWidestPanel;
    std::vector<T> block = lanes<T>(std::min(kRowsAtOnce, std::ssize(rows_)) * pitch);
    std::vector<Lane> row = lanes<Lane>(offsets_.columns);
    std::vector<Lane> biases = row;
    Cursor writer(out);
    Cursor bias_reader(bias ? bias : out);
    for (Index first = 0; first < std::ssize(rows_); first += kRowsAtOnce) {
      const Index rows = std::min(kRowsAtOnce, std::ssize(rows_) - first);
      sum_block(reinterpret_cast<const T*>(a.data()), reinterpret_cast<const T*>(b.data()), first,
                rows, block.data(), pitch);
      for (Index i = 0; i < rows; ++i) {
        if (bias) bias_reader.read(biases);
        const T* const sums = block.data() + i * pitch;
        for (std::size_t j = 0; j < row.size(); ++j) row[j] = finished<Lane>(sums[j], biases[j]);
        writer.write(row);
      }
    }
  }

  template <typename Lane>
  [[nodiscard]] Lane finished(Lane sum, Lane bias) const {
    if constexpr (std::integral<Lane>) {
      return plus(sum, bias);
    } else {
      const double x = sum * step_.factor + bias;
      return step_.relu ? std::clamp<double>(x, 0, step_.clip) : x;
    }
  }

  const Step& step_;
  ProductOffsets offsets_;
  std::vector<std::int32_t> rows_, a_taps_, b_taps_;
};

/// With the padding around it, so that every tap is an offset.
Array padded(const View& x, const Window& window, Type type) {
  Shape shape = x.shape;
  for (std::size_t side = 0; side < window.kernel.size(); ++side) {
    shape[side + 2] += window.before[side] + window.after[side];
  }
  if (shape == x.shape) return summable(x, type, {});
  count_of(shape);
  Array frame(type, shape);
  View inside = View::of(frame);
  for (std::size_t side = 0; side < window.kernel.size(); ++side) {
    inside = inside.sliced(side + 2, window.before[side], x.shape[side + 2]);
  }
  copy_elements(x, inside);
  return frame;
}

}  // namespace

void multiply_matrices(const Step& step, const Views& in, const View& out) {
  const Array own_a = summable(in[kA], sum_type(out.type), view_at(in, kZeroOfA));
  const Array own_b = summable(in[kB], sum_type(out.type), view_at(in, kZeroOfB));
  const std::size_t row = out.rank() - 2;
  const Shape stack = part_of(out.shape, 0, row);
  const Index depth = in[kA].shape.back();
  Views all{View::of(own_a).broadcast(joined(stack, {out.shape[row], depth})),
            View::of(own_b).broadcast(joined(stack, {depth, out.shape.back()})),
            view_at(in, kBias) ? in[kBias].broadcast(out.shape) : View(), out};
  Multiplier multiplier(step, {.rows = offsets_of({out.shape[row]}, {all[kA].strides[row]}),
                               .a_taps = offsets_of({depth}, {all[kA].strides.back()}),
                               .b_taps = offsets_of({depth}, {all[kB].strides[row]}),
                               .b_pitch = all[kB].strides.back(),
                               .columns = out.shape.back()});
  const Shape places = row_major_strides(stack);
  for (Index matrix = 0; matrix < count_of(stack); ++matrix) {
    Views one = all;
    for (View& view : one) {
      for (std::size_t axis = 0; view && axis < row; ++axis) {
        view = view.at(0, matrix / places[axis] % stack[axis]);
      }
    }
    multiplier.multiply(one[kA], one[kB], one[kBias], one[3]);
  }
}

void convolve(const Step& step, const Views& in, const View& out) {
  const Array own_x = padded(in[kA], step.window, sum_type(out.type));
  const Array own_kernel = summable(in[kB], sum_type(out.type), {});
  const View x = View::of(own_x);
  const View kernel = View::of(own_kernel);
  const std::size_t rank = x.rank();
  Shape steps = part_of(x.strides, 2, rank);
  Shape gaps = part_of(x.strides, 1, rank);
  for (std::size_t side = 0; side < steps.size(); ++side) {
    steps[side] *= step.window.stride[side];
    gaps[side + 1] *= step.window.dilation[side];
  }
  const Shape taps = part_of(kernel.shape, 1, rank);
  const Index filters = kernel.shape[0] / step.count;
  Multiplier multiplier(step, {.rows = offsets_of(part_of(out.shape, 2, rank), steps),
                               .a_taps = offsets_of(taps, gaps),
                               .b_taps = offsets_of(taps, part_of(kernel.strides, 1, rank)),
                               .b_pitch = kernel.strides[0],
                               .columns = filters});
  const Shape filters_last = with_last({0}, rank - 1);
  for (Index image = 0; image < x.shape[0]; ++image) {
    for (Index group = 0; group < step.count; ++group) {
      const auto part = [&](const View& whole) {
        return whole.at(0, image).sliced(0, group * filters, filters).permuted(filters_last);
      };
      multiplier.multiply(x.at(0, image).sliced(0, group * taps[0], taps[0]),
                          kernel.sliced(0, group * filters, filters),
                          view_at(in, kBias) ? part(in[kBias].broadcast(out.shape)) : View(),
                          part(out));
    }
  }
}

}  // namespace caper::graph::detail
