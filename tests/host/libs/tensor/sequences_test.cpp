// Recurrent layers and attention. Their references carry a bound on the error beside each value.
#include <map>

#include "tests/host/libs/tensor/arrays.hpp"

namespace caper::tensor::test {
namespace {

Expected rounded(Expected x, double units = 1) {
  return {x.value, x.error + units * kUnit * (std::abs(x.value) + x.error)};
}
Expected operator+(Expected a, Expected b) {
  return rounded({a.value + b.value, a.error + b.error});
}
Expected operator*(Expected a, Expected b) {
  return rounded({a.value * b.value,
                  std::abs(a.value) * b.error + std::abs(b.value) * a.error + a.error * b.error});
}
Expected entering(Expected x, Precision precision) {
  return rounded(x, precision == Precision::BFloat16 ? 0x1p16 : 0);
}
Expected logistic(Expected x) { return rounded({1 / (1 + std::exp(-x.value)), x.error / 4}, 6); }
Expected hyperbolic_tangent(Expected x) { return rounded({std::tanh(x.value), x.error}, 6); }

class RandomRecurrence {
 public:
  RandomRecurrence(Rng& rng, bool is_lstm)
      : gates_(is_lstm ? 4 : 3),
        options_{.direction = rng.pick({Direction::Forward, Direction::Backward, Direction::Both}),
                 .gates = rng.pick({GateOrder::Onnx, GateOrder::PyTorch, GateOrder::Telum}),
                 .reset_before_linear = !is_lstm && rng.one_in(2)},
        precision_(rng.pick({Precision::Float32, Precision::Float32, Precision::BFloat16})),
        directions_(options_.direction == Direction::Both ? 2 : 1),
        hidden_(rng.size(34)),
        x_(rng, rng.float_type(), {rng.between(1, 4), rng.between(1, 3), rng.size(40)}, -1, 1),
        state_shape_{directions_, x_.shape()[1], hidden_},
        w_(rng, rng.float_type(), {directions_, gates_ * hidden_, x_.shape()[2]}, -0.3, 0.3),
        r_(rng, rng.float_type(), {directions_, gates_ * hidden_, hidden_}, -0.1, 0.1),
        wb_(rng, rng.float_type(), {directions_, gates_ * hidden_}, -1, 1),
        rb_(rng, rng.float_type(), wb_.shape(), -1, 1),
        h0_(rng, rng.float_type(), state_shape_, -1, 1),
        c0_(rng, rng.float_type(), state_shape_, -1, 1),
        y_(rng, rng.float_type(), {x_.shape()[0], directions_, x_.shape()[1], hidden_}),
        h_(rng, rng.float_type(), state_shape_),
        c_(rng, rng.float_type(), state_shape_) {
    if (!rng.one_in(4)) options_.input_bias = wb_;
    if (!rng.one_in(4)) options_.hidden_bias = rb_;
    if (!rng.one_in(4)) options_.first_hidden = h0_;
    if (is_lstm && !rng.one_in(4)) options_.first_cell = c0_;
    options_.last_hidden = h_;
    if (is_lstm) options_.last_cell = c_;
  }

  void check(Accelerator& accelerator) {
    accelerator.run((gates_ == 4 ? lstm : gru)(x_, w_, r_, y_, options_), precision_);
    for_each_position({directions_, x_.shape()[1]},
                      [&](const Position& at) { follow(at[0], at[1]); });
    EXPECT_TRUE(matches(y_, [&](const Position& at) { return outputs_.at(at); }));
    EXPECT_TRUE(matches(h_, [&](const Position& at) { return last_.at(at).first; }));
    if (gates_ == 3) return;
    EXPECT_TRUE(matches(c_, [&](const Position& at) { return last_.at(at).second; }));
  }

 private:
  using Vector = std::vector<Expected>;

  /// One unit of the gate with that letter, from the input or from the hidden state.
  Expected linear(bool of_input, Index direction, char gate, Index unit, const Vector& in) const {
    const std::array<std::string, 3> orders =
        gates_ == 4 ? std::array<std::string, 3>{"iofc", "ifco", "fico"}
                    : std::array<std::string, 3>{"zrh", "rzh", "zrh"};
    const Index row =
        static_cast<Index>(orders[static_cast<std::size_t>(options_.gates)].find(gate)) * hidden_ +
        unit;
    Expected sum{0};
    Index column = 0;
    for (const Expected value : in) {
      sum = sum + entering(value, precision_) *
                      entering({(of_input ? w_ : r_)[{direction, row, column++}]}, precision_);
    }
    const bool biased = static_cast<bool>(of_input ? options_.input_bias : options_.hidden_bias);
    return sum + Expected{biased ? (of_input ? wb_ : rb_)[{direction, row}] : 0};
  }

  void follow(Index direction, Index item) {
    const auto vector_of = [](Index size, auto element) {
      Vector values;
      for (Index i = 0; i < size; ++i) values.push_back({element(i)});
      return values;
    };
    Vector h = vector_of(
        hidden_, [&](Index i) { return options_.first_hidden ? h0_[{direction, item, i}] : 0; });
    Vector c = vector_of(
        hidden_, [&](Index i) { return options_.first_cell ? c0_[{direction, item, i}] : 0; });
    const Index times = x_.shape()[0];
    for (Index step = 0; step < times; ++step) {
      const Index time =
          direction == 1 || options_.direction == Direction::Backward ? times - 1 - step : step;
      const Vector x = vector_of(x_.shape()[2], [&](Index i) { return x_[{time, item, i}]; });
      const Vector old = h;
      const auto gate = [&](char name, Index i) {
        return linear(true, direction, name, i, x) + linear(false, direction, name, i, old);
      };
      const Vector reset = vector_of(gates_ == 3 ? hidden_ : 0, [&](Index i) {
        return logistic(gate('r', i)) * old[static_cast<std::size_t>(i)];
      });
      for (Index i = 0; i < hidden_; ++i) {
        const auto unit = static_cast<std::size_t>(i);
        if (gates_ == 4) {
          c[unit] = logistic(gate('f', i)) * c[unit] +
                    logistic(gate('i', i)) * hyperbolic_tangent(gate('c', i));
          h[unit] = logistic(gate('o', i)) * hyperbolic_tangent(c[unit]);
        } else {
          const Expected keep = logistic(gate('z', i));
          const Expected recurrent =
              options_.reset_before_linear
                  ? linear(false, direction, 'h', i, reset)
                  : logistic(gate('r', i)) * linear(false, direction, 'h', i, old);
          h[unit] = keep * old[unit] +
                    rounded({1 - keep.value, keep.error}) *
                        hyperbolic_tangent(linear(true, direction, 'h', i, x) + recurrent);
        }
        outputs_[{time, direction, item, i}] = h[unit];
        last_[{direction, item, i}] = {h[unit], c[unit]};
      }
    }
  }

  Index gates_;
  RecurrentOptions options_;
  Precision precision_;
  Index directions_;
  Index hidden_;
  Array x_;
  Shape state_shape_;
  Array w_, r_, wb_, rb_, h0_, c0_, y_, h_, c_;
  std::map<Position, Expected> outputs_;
  std::map<Position, std::pair<Expected, Expected>> last_;
};

TEST(Sequences, LstmMatchesItsReference) {
  for_each_seed(20, [](Rng& rng, Accelerator& accelerator) {
    RandomRecurrence(rng, true).check(accelerator);
  });
}

TEST(Sequences, GruMatchesItsReference) {
  for_each_seed(20, [](Rng& rng, Accelerator& accelerator) {
    RandomRecurrence(rng, false).check(accelerator);
  });
}

TEST(Sequences, AStateCarriedInPlaceContinuesASequence) {
  Rng rng(5);
  Array x(rng, kF32, {6, 2, 5}, -1, 1), w(rng, kF32, {28, 5}, -1, 1), r(rng, kF32, {28, 7}, -1, 1);
  std::vector<float> whole(6 * 14), h(14), c(14);
  const RecurrentOptions carried{.first_hidden = Tensor(h, {2, 7}),
                                 .first_cell = Tensor(c, {2, 7}),
                                 .last_hidden = Tensor(h, {2, 7}),
                                 .last_cell = Tensor(c, {2, 7})};
  Accelerator().run({{lstm(x, w, r, Tensor(whole, {6, 2, 7})),
                      lstm(x.tensor().sliced(0, 0, 2), w, r, {}, carried),
                      lstm(x.tensor().sliced(0, 2, 6), w, r, {}, carried)}});
  EXPECT_THAT(h, testing::ElementsAreArray(&whole[5 * 14], 14));
  EXPECT_NE(h[0], 0);
}

struct RandomAttention {
  RandomAttention(Rng& rng, Index batch)
      : shared(rng.between(1, 3)),
        sizes(rng.shape(3, 6000)),
        k(rng, rng.float_type(),
          {batch, rng.pick({1, 2, 2, 5}), std::min<Index>(sizes[1], 1500),
           std::min<Index>(sizes[2], 100)},
          -1, 1),
        v(rng, k.type(), {batch, k.shape()[1], k.shape()[2], rng.size(20)}, -2, 2),
        q(rng, rng.float_type(),
          {batch, shared * k.shape()[1], std::min<Index>(sizes[0], 300), k.shape()[3]}, -2, 2),
        mask(rng, rng.pick({DataType::Bool, kF32, kF16}),
             rng.part_of({batch, q.shape()[1], q.shape()[2], k.shape()[2]}), 0.5, 3),
        out(rng, rng.float_type(), {batch, q.shape()[1], q.shape()[2], v.shape()[3]}),
        options{.mask = rng.one_in(2) ? mask.tensor() : Tensor(), .causal = rng.one_in(2)},
        precision(rng.pick({Precision::Float32, Precision::Float32, Precision::BFloat16})) {
    if (rng.one_in(3)) options.scale = 0.25F;
  }

  /// For the query that `at` is in.
  [[nodiscard]] std::vector<Expected> weights(const Position& at) const {
    const Index keys = k.shape()[2], depth = k.shape()[3];
    std::vector<Expected> row;
    double total = 0, worst = 0;
    for (Index key = 0; key < keys; ++key) {
      Expected score{0};
      for (Index i = 0; i < depth; ++i) {
        score = score + entering({q[{at[0], at[1], at[2], i}]}, precision) *
                            entering({k[{at[0], at[1] / shared, key, i}]}, precision);
      }
      const double masked = options.mask ? mask.broadcast({at[0], at[1], at[2], key}, 4) : 0;
      const bool is_flag = options.mask && mask.type() == DataType::Bool;
      score = score * rounded({options.scale ? double{*options.scale}
                                             : 1 / std::sqrt(static_cast<double>(depth))},
                              2) +
              Expected{is_flag ? 0 : masked};
      const bool hidden =
          (is_flag && masked == 0) || (options.causal && key > at[2] + keys - q.shape()[2]);
      row.push_back({hidden ? 0 : std::exp(score.value)});
      total += row.back().value;
      worst = std::max(worst, score.error + 2 * kUnit * std::abs(score.value));
    }
    for (Expected& weight : row) {
      const double value = total == 0 ? 0 : weight.value / total;
      weight = entering(
          rounded({value, value * std::expm1(2 * worst)}, static_cast<double>(keys) / 16 + 14),
          precision);
    }
    return row;
  }

  void check() const {
    std::vector<Expected> row;
    EXPECT_TRUE(matches(
        out,
        [&](const Position& at) {
          if (at[3] == 0) row = weights(at);
          Expected sum{0};
          Index key = 0;
          for (const Expected weight : row)
            sum = sum + weight * entering({v[{at[0], at[1] / shared, key++, at[3]}]}, precision);
          return sum;
        }))
        << "keys of " << k.text();
  }

  Index shared;
  Shape sizes;
  Array k, v, q, mask, out;
  AttentionOptions options;
  Precision precision;
};

TEST(Sequences, AttentionMatchesItsReference) {
  for_each_seed(32, [](Rng& rng, Accelerator& accelerator) {
    RandomAttention random(rng, rng.between(1, 2));
    accelerator.run(attention(random.q, random.k, random.v, random.out, random.options),
                    random.precision);
    random.check();
  });
}

TEST(Sequences, PagedAttentionMatchesItTooAndGivesTheSameBits) {
  for_each_seed(24, [](Rng& rng, Accelerator& accelerator) {
    RandomAttention random(rng, 1);
    const Index heads = random.k.shape()[1], length = random.k.shape()[2],
                tokens = rng.pick({1, 3, 16});
    const DataType type = random.k.type();
    // A page has its keys with the tokens innermost, and then its values with the heads inside the
    // tokens.
    const Index depth = random.k.shape()[3], width = random.v.shape()[3];
    const std::size_t key_bytes = static_cast<std::size_t>(heads * tokens * depth) * size_of(type);
    const Shape key_strides{tokens * depth, 1, tokens}, value_strides{width, heads * width, 1};
    std::vector<std::vector<char>> pages;
    std::vector<const char*> table;
    Job job{.precision = random.precision};
    for (Index first = 0; first < length; first += tokens) {
      char* page =
          pages
              .emplace_back(
                  key_bytes + static_cast<std::size_t>(heads * tokens * width) * size_of(type), -1)
              .data();
      table.push_back(page);
      const Index count = std::min(tokens, length - first);
      job.operations.push_back(transform(random.k.tensor().sliced(2, first, first + count),
                                         Tensor(page, type, {heads, count, depth}, key_strides)));
      job.operations.push_back(
          transform(random.v.tensor().sliced(2, first, first + count),
                    Tensor(page + key_bytes, type, {heads, count, width}, value_strides)));
    }
    table.push_back(nullptr);
    const PagedCache cache{Tensor(table, {table.size()}), Tensor(table, {table.size()}),
                           Tensor::in_block(type, {heads, tokens, depth}, key_strides),
                           Tensor::in_block(type, {heads, tokens, width}, value_strides, key_bytes),
                           length};
    job.operations.push_back(paged_attention(random.q, cache, random.out, random.options));
    accelerator.run(job);
    random.check();
    const std::vector<unsigned char> paged = random.out.bytes();
    accelerator.run(attention(random.q, random.k, random.v, random.out, random.options),
                    random.precision);
    EXPECT_TRUE(paged == random.out.bytes());
  });
}

}  // namespace
}  // namespace caper::tensor::test
