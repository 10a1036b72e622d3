#include <map>

#include "tests/host/libs/tensor/arrays.hpp"

namespace caper::tensor::test {
namespace {

/// An input, some axes of it, and the values along them.
struct Rows {
  Rows(Rng& rng, bool trailing, Index most_axes)
      : x(rng, rng.float_type(), rng.shape(rng.between(1, 4), rng.one_in(4) ? 9000 : 2500), -3, 4),
        kept(x.shape()) {
    axes.resize(kept.size());
    std::iota(axes.rbegin(), axes.rend(), 0);
    if (!trailing) std::ranges::shuffle(axes, rng.engine());
    axes.resize(static_cast<std::size_t>(rng.between(1, std::min(most_axes, std::ssize(axes)))));
    for (const Index axis : axes) kept[static_cast<std::size_t>(axis)] = 1;
    for_each_position(x.shape(), [&](const Position& at) { rows[key_of(at)].push_back(x[at]); });
  }

  [[nodiscard]] Position key_of(Position at) const {
    for (const Index axis : axes) at[static_cast<std::size_t>(axis)] = 0;
    return at;
  }

  /// Of `term` over the row through `at`. It is kept, so each Rows serves one term for each `name`.
  template <typename Term>
  double sum(char name, const Position& at, Term term) {
    const auto [entry, fresh] = sums.try_emplace({name, key_of(at)}, 0);
    for (std::size_t i = 0; fresh && i < row(at).size(); ++i) entry->second += term(row(at)[i], i);
    return entry->second;
  }

  const std::vector<double>& row(const Position& at) { return rows[key_of(at)]; }
  double length() { return static_cast<double>(rows.begin()->second.size()); }
  /// The relative error of a sum: a rounding for each term of one of the 16 chains, and 4 more.
  double sum_error() { return kUnit * (length() / 16 + 5); }
  double mean(const Position& at) {
    return sum('m', at, [](double v, auto) { return v; }) / length();
  }
  /// No value is larger than 4.
  double mean_error() { return 4 * (sum_error() + kUnit); }
  double squares(const Position& at, double centre) {
    return sum('s', at, [=](double v, auto) { return (v - centre) * (v - centre); });
  }

  Array x;
  Shape kept;
  Shape axes;
  std::map<Position, std::vector<double>> rows;
  std::map<std::pair<char, Position>, double> sums;
};

TEST(Rows, SoftmaxAlongAnyAxisWithLogAndCount) {
  for_each_seed(32, [](Rng& rng, Accelerator& accelerator) {
    Rows in(rng, false, 1);
    Array out(rng, rng.float_type(), in.x.shape());
    const SoftmaxOptions options{
        .axis = in.axes[0],
        .log = rng.one_in(3),
        .count = rng.one_in(3) ? rng.between(1, static_cast<Index>(in.length())) : 0};
    accelerator.run(softmax(in.x, out, options));
    const auto counts = [&](auto i) {
      return options.count == 0 || std::cmp_less(i, options.count);
    };
    EXPECT_TRUE(matches(out, [&](const Position& at) {
      const double total =
          in.sum('e', at, [&](double v, auto i) { return counts(i) ? std::exp(v) : 0; });
      const double value =
          counts(at[static_cast<std::size_t>(options.axis)]) ? std::exp(in.x[at]) / total : 0;
      // Subtracting the maximum rounds by up to 7 units, above the line and below it.
      const double relative = in.sum_error() + 24 * kUnit;
      return options.log
                 ? Expected{std::log(value),
                            value == 0 ? 0 : relative + 4 * kUnit * std::abs(std::log(value))}
                 : Expected{value, relative * value};
    })) << in.x.text();
  });
}

TEST(Rows, LayerAndRmsNorms) {
  for_each_seed(32, [](Rng& rng, Accelerator& accelerator) {
    Rows in(rng, true, 3);
    const Shape& shape = in.x.shape();
    Array scale(rng, rng.float_type(), rng.part_of(shape), -2, 2);
    Array bias(rng, rng.float_type(), rng.part_of(shape), -2, 2);
    Array out(rng, rng.float_type(), shape);
    const bool centred = rng.one_in(2);
    const NormOptions options{.scale = rng.one_in(4) ? Tensor() : scale.tensor(),
                              .bias = rng.one_in(4) ? Tensor() : bias.tensor(),
                              .epsilon = 0.0625F,
                              .axes = std::ssize(in.axes)};
    accelerator.run((centred ? layer_norm : rms_norm)(in.x, out, options));
    EXPECT_TRUE(matches(out, [&](const Position& at) {
      const double mean = centred ? in.mean(at) : 0;
      const double factor = (options.scale ? scale.broadcast(at, shape.size()) : 1) /
                            std::sqrt(in.squares(at, mean) / in.length() + 0.0625);
      const double scaled = (in.x[at] - mean) * factor;
      const double value = scaled + (options.bias ? bias.broadcast(at, shape.size()) : 0);
      return Expected{value, in.mean_error() * std::abs(factor) +
                                 (in.sum_error() + 6 * kUnit) * std::abs(scaled) +
                                 kUnit * std::abs(value)};
    })) << in.x.text();
  });
}

TEST(Rows, L2NormaliseAndDistance) {
  for_each_seed(20, [](Rng& rng, Accelerator& accelerator) {
    Rows in(rng, false, 1);
    Array unit(rng, rng.float_type(), in.x.shape());
    accelerator.run(l2_normalise(in.x, unit, in.axes[0]));
    EXPECT_TRUE(matches(unit, [&](const Position& at) {
      const double value = in.x[at] / std::sqrt(in.squares(at, 0));
      return Expected{value, (in.sum_error() + 3 * kUnit) * std::abs(value)};
    }));

    Rows a(rng, true, 1);
    Array b(rng, rng.float_type(), rng.part_of(a.x.shape()), -3, 3),
        out(rng, rng.float_type(), a.kept);
    accelerator.run(distance(a.x, b, out));
    EXPECT_TRUE(matches(out, [&](Position at) {
      const double value = std::sqrt(a.sum('d', at, [&](double v, auto i) {
        at[a.kept.size() - 1] = static_cast<Index>(i);
        return std::pow(v - b.broadcast(at, a.kept.size()), 2);
      }));
      return Expected{value, (a.sum_error() + 2 * kUnit) * value};
    }));
  });
}

TEST(Rows, MomentsOverAnyAxes) {
  for_each_seed(24, [](Rng& rng, Accelerator& accelerator) {
    Rows in(rng, false, 3);
    Array mean(rng, rng.float_type(), in.kept), variance(rng, rng.float_type(), in.kept);
    const bool sample = in.length() > 1 && rng.one_in(2);
    accelerator.run(moments(in.x, mean, variance, in.axes, sample));
    EXPECT_TRUE(
        matches(mean, [&](const Position& at) { return Expected{in.mean(at), in.mean_error()}; }));
    EXPECT_TRUE(matches(variance, [&](const Position& at) {
      const double value = in.squares(at, in.mean(at)) / (in.length() - (sample ? 1 : 0));
      return Expected{value,
                      (in.sum_error() + 4 * kUnit) * value + 2 * std::pow(in.mean_error(), 2)};
    }));
  });
}

TEST(Rows, ReductionsOverAnyAxes) {
  using enum Reduction;
  for_each_seed(16, [](Rng& rng, Accelerator& accelerator) {
    Rows in(rng, false, 3);
    for (const Reduction reduction : {Sum, Mean, Min, Max, ArgMin, ArgMax}) {
      Array out(
          rng,
          reduction >= ArgMin ? rng.pick({DataType::Int32, DataType::Int64}) : rng.float_type(),
          in.kept);
      accelerator.run(reduce(in.x, reduction, out, in.axes));
      EXPECT_TRUE(matches(out,
                          [&](const Position& at) {
                            const double times = reduction == Sum ? in.length() : 1;
                            if (reduction <= Mean)
                              return Expected{in.mean(at) * times, in.mean_error() * times};
                            const std::vector<double>& row = in.row(at);
                            const auto first = reduction == Min || reduction == ArgMin
                                                   ? std::ranges::min_element(row)
                                                   : std::ranges::max_element(row);
                            return Expected{reduction >= ArgMin
                                                ? static_cast<double>(first - row.begin())
                                                : *first};
                          }))
          << in.x.text() << ", reduction " << static_cast<int>(reduction);
    }
  });
}

TEST(Rows, AnOutputMayLackTheReducedAxes) {
  std::vector<float> x(24), sums(3);
  std::iota(x.begin(), x.end(), 0.0F);
  Accelerator().run(reduce(Tensor(x, {2, 3, 4}), Reduction::Sum, Tensor(sums, {3}), {-1, 0}));
  EXPECT_THAT(sums, testing::ElementsAre(60, 92, 124));
}

TEST(Rows, RotaryInBothPairings) {
  for_each_seed(24, [](Rng& rng, Accelerator& accelerator) {
    Shape shape = rng.shape(rng.between(0, 4), 100);
    const std::size_t last = shape.size();
    const Index half = rng.size(70);
    Shape angles = rng.part_of(shape);
    angles.push_back(half);
    shape.push_back(2 * half);
    Array x(rng, rng.float_type(), shape, -4, 4), out(rng, rng.float_type(), shape);
    Array cosine(rng, rng.float_type(), angles, -1, 1), sine(rng, rng.float_type(), angles, -1, 1);
    const bool interleaved = rng.one_in(2);
    accelerator.run(rotary(x, cosine, sine, out, interleaved));
    EXPECT_TRUE(matches(out, [&](const Position& at) {
      const bool second = interleaved ? at[last] % 2 == 1 : at[last] >= half;
      Position partner = at, angle = at;
      partner[last] += (interleaved ? 1 : half) * (second ? -1 : 1);
      angle[last] = interleaved ? at[last] / 2 : at[last] % half;
      const double own = x[at] * cosine.broadcast(angle, last + 1);
      const double other = x[partner] * sine.broadcast(angle, last + 1);
      return Expected{second ? own + other : own - other,
                      2 * kUnit * (std::abs(own) + std::abs(other))};
    }));
  });
}

TEST(Rows, NoBitDependsOnHowARowWasCut) {
  Accelerator small({.design = kSmallDesign}), large;
  Rng rng(7);
  Array x(rng, kF32, {3, 37, 133}, -3, 4, Array::kDense), y(rng, kF32, x.shape(), Array::kDense);
  Array sums(rng, kF32, {3});
  const Tensor flat_y(const_cast<void*>(y.tensor().data()), kF32, {3, 37 * 133});
  const Job job{{layer_norm(x, y, {.axes = 2}), softmax(flat_y, flat_y), add(x, y, y),
                 reduce(y, Reduction::Sum, sums, {1, 2})}};
  small.run(job);
  const auto cut = std::pair(y.bytes(), sums.bytes());
  large.run(job);
  EXPECT_TRUE(cut == std::pair(y.bytes(), sums.bytes()));
}

}  // namespace
}  // namespace caper::tensor::test
