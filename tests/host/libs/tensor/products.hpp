// Random matrix multiplies, convolutions and embeddings, each with its reference.
#pragma once

#include "tests/host/libs/tensor/arrays.hpp"

namespace caper::tensor::test {

/// What a multiply and a convolution have in common.
class Product {
 public:
  Product(Rng& rng, Precision its_precision, const Shape& a_shape, const Shape& b_shape,
          const Shape& out_shape)
      : precision(its_precision),
        a_(operand(rng, a_shape)),
        b_(operand(rng, b_shape)),
        out(rng,
            integer() && rng.one_in(3) ? DataType::Int32
            : rng.one_in(8)            ? DataType::Int8
                                       : rng.float_type(),
            out_shape),
        bias_(raw() || (integer() && rng.one_in(3))
                  ? Array(rng, DataType::Int32, rng.part_of(out_shape), -999, 999)
                  : Array(rng, rng.float_type(), rng.part_of(out_shape), -2, 2)),
        has_bias_(!rng.one_in(4)),
        relu_(rng.one_in(2)),
        clip_(relu_ && !raw() && rng.one_in(2) ? 1.5F : kNoClip),
        zero_a_(integer() ? static_cast<int>(rng.between(-9, 9)) : 0),
        zero_b_(integer() ? static_cast<int>(rng.between(-9, 9)) : 0) {}

  const Precision precision;

 protected:
  static constexpr float kStep = 0x1p-6F;

  [[nodiscard]] bool integer() const { return precision == Precision::Int8; }
  [[nodiscard]] bool raw() const { return out.type() == DataType::Int32; }

  Array operand(Rng& rng, const Shape& shape) const {
    if (integer() && !rng.one_in(3)) return {rng, DataType::Int8, shape, -128, 128};
    return {rng, rng.float_type(), shape, -2.2, 2.2};
  }

  Tensor a() { return integer() ? a_.tensor().quantised(kStep, zero_a_) : a_.tensor(); }
  Tensor b() { return integer() ? b_.tensor().quantised(kStep, zero_b_) : b_.tensor(); }
  Tensor bias() { return has_bias_ ? bias_.tensor() : Tensor(); }
  Tensor result() {
    return out.type() == DataType::Int8 ? out.tensor().quantised(0.125F, 3) : out.tensor();
  }

  struct Sum {
    double value = 0;
    double size = 0;
    double terms = 0;
  };

  void add_term(Sum& sum, double x, double y) const {
    const auto steps = [](const Array& array, double value, int zero) {
      return (array.type() == DataType::Int8
                  ? value
                  : std::clamp(std::nearbyint(value / kStep) + zero, -128.0, 127.0)) -
             zero;
    };
    const double term = integer() ? steps(a_, x, zero_a_) * steps(b_, y, zero_b_) : x * y;
    sum = {sum.value + term, sum.size + std::abs(term), sum.terms + 1};
  }

  [[nodiscard]] Expected finish(const Sum& sum, const Position& at, double scale) const {
    const double added = has_bias_ ? bias_.broadcast(at, out.shape().size()) : 0;
    if (raw()) return {relu_ ? std::max(sum.value + added, 0.0) : sum.value + added};
    if (integer()) scale *= kStep * kStep;
    const double offset = bias_.type() == DataType::Int32 ? added * scale : added;
    const double rounded_operands = precision == Precision::BFloat16 ? 0x1p-7 + 0x1p-16 : 0;
    Expected expected{
        sum.value * scale + offset,
        (rounded_operands + (integer() ? 2 : sum.terms + 1) * kUnit) * sum.size * std::abs(scale) +
            2 * kUnit * std::abs(offset)};
    if (relu_) expected.value = std::clamp<double>(expected.value, 0, clip_);
    if (out.type() != DataType::Int8) return expected;
    return {std::clamp(expected.value * 8 + 3, -128.0, 127.0), expected.error * 8 + 0.5};
  }

  Array a_;
  Array b_;

 public:
  Array out;

 protected:
  Array bias_;
  bool has_bias_;
  bool relu_;
  float clip_;
  int zero_a_;
  int zero_b_;
};

class RandomMatmul : public Product {
 public:
  RandomMatmul(Rng& rng, Precision its_precision, Index most_terms)
      : RandomMatmul(rng, its_precision, rng.shape(rng.between(0, 4), rng.one_in(2) ? 1 : 6),
                     rng.shape(3, most_terms)) {}

  Operation operation() {
    return matmul(a(), b(), result(),
                  {.bias = bias(), .scale = scale_, .relu = relu_, .clip = clip_});
  }

  Expected operator()(const Position& at) const {
    const std::size_t rank = out.shape().size();
    Sum sum;
    for (Position i = at, j = at; sum.terms < static_cast<double>(a_.shape().back());) {
      i[rank - 1] = j[rank - 2] = static_cast<Index>(sum.terms);
      add_term(sum, a_.broadcast(i, rank), b_.broadcast(j, rank));
    }
    return finish(sum, at, scale_);
  }

 private:
  static Shape stacked(Shape batches, Index rows, Index columns) {
    batches.insert(batches.end(), {rows, columns});
    return batches;
  }

  RandomMatmul(Rng& rng, Precision its_precision, const Shape& batches, const Shape& sizes)
      : Product(rng, its_precision, stacked(rng.part_of(batches), sizes[0], sizes[1]),
                stacked(rng.part_of(batches), sizes[1], sizes[2]),
                stacked(batches, sizes[0], sizes[2])),
        scale_(raw() ? 1 : rng.pick({1.0F, -0.75F})) {}

  float scale_;
};

/// A window that moves over an image.
struct RandomWindow {
  RandomWindow(Rng& rng, Index most_pixels) {
    const Shape sizes = rng.shape(2, most_pixels);
    padding.automatic = rng.one_in(4);
    for (const std::size_t side : {0U, 1U}) {
      kernel[side] = rng.pick({1, 2, 3, 3, 5});
      stride[side] = rng.pick({1, 1, 2, 3});
      dilation[side] = rng.pick({1, 1, 1, 2});
      const Index reach = (kernel[side] - 1) * dilation[side] + 1;
      image[side] = sizes[side] + reach - 1;
      const Index same =
          std::max<Index>((image[side] - 1) / stride[side] * stride[side] + reach - image[side], 0);
      padding.before[side] = padding.automatic ? same / 2 : rng.between(0, reach - 1);
      padding.after[side] = padding.automatic ? same - same / 2 : rng.between(0, reach - 1);
      output[side] =
          (image[side] + padding.before[side] + padding.after[side] - reach) / stride[side] + 1;
    }
  }

  /// Calls `visit(y, x, ky, kx)` for the taps of an output's window that are not in the padding.
  template <typename Visit>
  void for_each_tap(const Position& at, Visit visit) const {
    for (Index ky = 0; ky < kernel[0]; ++ky) {
      for (Index kx = 0; kx < kernel[1]; ++kx) {
        const Index y = at[2] * stride[0] + ky * dilation[0] - padding.before[0];
        const Index x = at[3] * stride[1] + kx * dilation[1] - padding.before[1];
        if (y >= 0 && y < image[0] && x >= 0 && x < image[1]) visit(y, x, ky, kx);
      }
    }
  }

  [[nodiscard]] Padding given_padding() const {
    return padding.automatic ? Padding::same() : padding;
  }

  Pair kernel{}, stride{}, dilation{}, image{}, output{};
  Padding padding;
};

class RandomConvolution : public Product {
 public:
  RandomConvolution(Rng& rng, Precision its_precision, Index most_terms)
      : RandomConvolution(rng, its_precision, rng.shape(3, most_terms / 9),
                          rng.pick({1, 1, 2, 3})) {}

  Operation operation() {
    // A vector would be taken for one of filters.
    const Tensor offsets = bias();
    const bool lies_across = offsets && offsets.shape().size() == 1;
    return convolution(
        a(), b(), result(),
        {.bias = lies_across ? Tensor(offsets.data(), offsets.type(), {1, offsets.shape()[0]},
                                      {0, offsets.strides()[0]})
                             : offsets,
         .stride = window_.stride,
         .padding = window_.given_padding(),
         .dilation = window_.dilation,
         .groups = groups_,
         .relu = relu_,
         .clip = clip_});
  }

  Expected operator()(const Position& at) const {
    const Index depth = b_.shape()[1];
    const Index first = at[1] / (out.shape()[1] / groups_) * depth;
    Sum sum;
    window_.for_each_tap(at, [&](Index y, Index x, Index ky, Index kx) {
      for (Index c = 0; c < depth; ++c)
        add_term(sum, a_[{at[0], first + c, y, x}], b_[{at[1], c, ky, kx}]);
    });
    return finish(sum, at, 1);
  }

 private:
  RandomConvolution(Rng& rng, Precision its_precision, const Shape& sizes, Index groups)
      : RandomConvolution(rng, its_precision, RandomWindow(rng, sizes[0]), rng.between(1, 2),
                          groups, (sizes[1] + groups - 1) / groups,
                          (sizes[2] + groups - 1) / groups) {}

  RandomConvolution(Rng& rng, Precision its_precision, const RandomWindow& window, Index images,
                    Index groups, Index depth, Index filters)
      : Product(rng, its_precision, {images, groups * depth, window.image[0], window.image[1]},
                {groups * filters, depth, window.kernel[0], window.kernel[1]},
                {images, groups * filters, window.output[0], window.output[1]}),
        window_(window),
        groups_(groups) {}

  RandomWindow window_;
  Index groups_;
};

/// Each row is a heap block of its own.
class RandomEmbedding {
 public:
  RandomEmbedding(Rng& rng, Precision its_precision, Index most_terms)
      : RandomEmbedding(rng, its_precision, rng.shape(3, most_terms / 4)) {}

  Operation operation() {
    if (!indexed_)
      return embedding(Tensor(chosen_, indices_.shape()), rows_[0].type(), out,
                       {.offset = kOffset, .scale = 0.5F});
    return embedding(Tensor(table_, {table_.size()}), rows_[0].type(), out,
                     {.indices = indices_, .offset = kOffset, .scale = 0.5F});
  }

  Expected operator()(const Position& at) const {
    Expected sum{0};
    const Index entries = indices_.shape()[1];
    for (Index entry = 0; entry < entries; ++entry) {
      const double index = indices_[{at[0], entry}];
      if (index < 0 || table_[static_cast<std::size_t>(index)] == nullptr) continue;
      const double term = rows_[static_cast<std::size_t>(index)][{at[1]}] / 2;
      sum = {sum.value + term, sum.error + static_cast<double>(entries) * kUnit * std::abs(term)};
    }
    return sum;
  }

  const Precision precision;
  Array out;

 private:
  static constexpr std::size_t kOffset = 6;

  RandomEmbedding(Rng& rng, Precision its_precision, const Shape& sizes)
      : precision(its_precision),
        out(rng, rng.float_type(), {sizes[0], sizes[2]}),
        indices_(rng, rng.pick({DataType::Int32, DataType::Int64}), {sizes[0], sizes[1]}, -2, 12),
        indexed_(rng.one_in(2)) {
    const DataType type = rng.float_type();
    for (int row = 0; row < 12; ++row) {
      rows_.emplace_back(rng, type, Shape{sizes[2]}, -2, 2, Array::kDense);
      table_.push_back(row == 5 ? nullptr
                                : static_cast<const char*>(rows_.back().tensor().data()) - kOffset);
    }
    for_each_position(indices_.shape(), [&](const Position& at) {
      chosen_.push_back(indices_[at] < 0 ? nullptr
                                         : table_[static_cast<std::size_t>(indices_[at])]);
    });
  }

  Array indices_;
  bool indexed_;
  std::vector<Array> rows_;
  std::vector<const char*> table_;
  std::vector<const char*> chosen_;
};

}  // namespace caper::tensor::test
