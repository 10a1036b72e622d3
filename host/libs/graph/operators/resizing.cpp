// Resize, which works along one axis at a time.
#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/memory.hpp"
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

struct Axis {
  std::size_t number;
  Index from;
  Index to;
  double scale;
  // The region of interest.
  double start = 0;
  double end = 1;
};

/// For each output position: input positions and their weights. None means that it lies outside.
using Weights = std::vector<std::vector<std::pair<Index, double>>>;

class Resampler {
 public:
  explicit Resampler(const OperatorCall& call)
      : mode_(static_cast<Mode>(call.choice("mode", {"nearest", "linear", "cubic"}))),
        grid_(static_cast<Grid>(call.choice(
            "coordinate_transformation_mode",
            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
             "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}))),
        rounding_(static_cast<Rounding>(
            call.choice("nearest_mode",
                        {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple"}))),
        cubic_a_(call.number("cubic_coeff_a", -0.75)),
        antialias_(call.flag("antialias")),
        exclude_outside_(call.flag("exclude_outside")) {}

  [[nodiscard]] bool crops() const { return grid_ == Grid::Crop; }

  [[nodiscard]] Weights weights(const Axis& axis) const {
    require_memory(axis.to * 64, "its weights");
    Weights all(static_cast<std::size_t>(axis.to));
    for (double position = 0; auto& taps : all) {
      const double x = source_of(axis, position++);
      const bool inside = x >= 0 && x <= static_cast<double>(axis.from - 1);
      if (crops() && !inside) continue;
      if (mode_ == Mode::Nearest) {
        taps.emplace_back(std::clamp<Index>(nearest(x, axis.scale), 0, axis.from - 1), 1);
      } else {
        taps = blend(x, axis);
      }
    }
    return all;
  }

 private:
  enum class Mode : std::uint8_t { Nearest, Linear, Cubic };
  enum class Grid : std::uint8_t {
    Half,
    Symmetric,
    PyTorch,
    Corners,
    Asymmetric,
    HalfForNearest,
    Crop
  };
  /// Simple is that of opset 10.
  enum class Rounding : std::uint8_t { HalfDown, HalfUp, Floor, Ceil, Simple };

  [[nodiscard]] double source_of(const Axis& axis, double x) const {
    const auto from = static_cast<double>(axis.from);
    const double width = axis.scale * from;
    const double half = (x + 0.5) / axis.scale - 0.5;
    const double along = axis.to > 1 ? x / static_cast<double>(axis.to - 1) : 0.5;
    // clang-format off
    switch (grid_) {
      case Grid::Half: return half;
      case Grid::Symmetric: return from / 2 * (1 - static_cast<double>(axis.to) / width) + half;
      case Grid::PyTorch: return axis.to > 1 ? half : 0;
      case Grid::Corners: return axis.to > 1 ? x * (from - 1) / static_cast<double>(axis.to - 1) : 0;
      case Grid::Asymmetric: return x / axis.scale;
      case Grid::HalfForNearest: return half + 0.5;
      default: return static_cast<float>((axis.start + along * (axis.end - axis.start)) * (from - 1));
    }
    // clang-format on
  }

  /// Scales are float32, so a position that is whole or half in float32 is meant to be so.
  [[nodiscard]] Index nearest(double exact, double scale) const {
    const double x = exact < 0x1p22 ? static_cast<float>(exact) : exact;
    const bool up = rounding_ == Rounding::Ceil || (rounding_ == Rounding::Simple && scale < 1);
    return static_cast<Index>(rounding_ == Rounding::HalfDown ? std::ceil(x - 0.5)
                              : rounding_ == Rounding::HalfUp ? std::floor(x + 0.5)
                              : up                            ? std::ceil(x)
                                                              : std::floor(x));
  }

  [[nodiscard]] std::vector<std::pair<Index, double>> blend(double x, const Axis& axis) const {
    const double density = antialias_ ? std::min(axis.scale, 1.0) : 1;
    const double reach = (mode_ == Mode::Cubic ? 2 : 1) / density;
    std::vector<std::pair<Index, double>> taps;
    double sum = 0;
    for (auto i = static_cast<Index>(std::ceil(x - reach)); static_cast<double>(i) <= x + reach;
         ++i) {
      const double distance = std::abs(static_cast<double>(i) - x) * density;
      const double weight = mode_ == Mode::Cubic ? cubic_weight(distance, cubic_a_) : 1 - distance;
      const Index inside = std::clamp<Index>(i, 0, axis.from - 1);
      if (weight == 0 || (exclude_outside_ && inside != i)) continue;
      sum += taps.emplace_back(inside, weight).second;
    }
    for (auto& tap : taps) tap.second /= sum;
    return taps;
  }

  Mode mode_;
  Grid grid_;
  Rounding rounding_;
  double cubic_a_;
  bool antialias_;
  bool exclude_outside_;
};

std::vector<Axis> axes_of(OperatorCall& call, bool crops) {
  const Shape numbers = call.integers("axes", counting(0, call[0].rank()));
  axes_in(numbers, call[0].rank());
  const bool by_size = call[3] && call[3].size() > 0;
  if (by_size == (call[2] && call[2].size() > 0)) refuse("it needs either scales or sizes");
  call.require_shape(by_size ? 3 : 2, {numbers.size()});
  const std::vector<double> given = call.numbers_in(by_size ? 3 : 2);
  std::vector<Axis> axes;
  for (const Index number : numbers) {
    const Index from = call[0].extent(number);
    const double value = given[axes.size()];
    if (!(value >= 0) || (from == 0 && by_size && value > 0))
      refuse("an axis of {} can't be resized by or to {}", from, value);
    axes.push_back({axis_in(number, call[0].rank()), from, 0,
                    by_size ? value / static_cast<double>(std::max<Index>(from, 1)) : value});
  }
  const std::size_t policy =
      call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const auto [least, most] = std::ranges::minmax(axes, {}, &Axis::scale);
  for (Axis& axis : axes) {
    if (by_size && policy > 0) axis.scale = policy == 1 ? least.scale : most.scale;
    const double size = axis.scale * static_cast<double>(axis.from);
    axis.to = static_cast<Index>(std::min(by_size ? size + 0.5 : static_cast<float>(size), 0x1p40));
  }
  if (!crops || !call[1] || call[1].size() == 0) return axes;
  call.require_shape(1, {2 * axes.size()});
  const std::vector<double> region = call.numbers_in(1);
  for (std::size_t i = 0; i < axes.size(); ++i)
    std::tie(axes[i].start, axes[i].end) = std::pair(region[i], region[i + axes.size()]);
  return axes;
}

/// Keeps the layout of `x`, so that an image's channels stay last.
View blended(Tracer& tracer, const View& x, std::size_t axis, Weights weights, double outside) {
  Shape shape = x.shape;
  shape[axis] = std::ssize(weights);
  const Shape order = x.stride_order();
  const View out = tracer.temporary(wider_float(x.type), shape, order);
  const Index inner = std::max<Index>(out.strides[axis], 1);
  const auto code = [all = std::move(weights), order, inner, outside, from = x.shape[axis]](
                        const Views& in, const Views& to) {
    Cursor reader(in[0].permuted(order));
    Cursor writer(to[0].permuted(order));
    std::vector<double> slab = lanes<double>(from * inner);
    std::vector<double> sums = lanes<double>(std::ssize(all) * inner);
    for (Index left = in[0].size(); left > 0; left -= std::ssize(slab)) {
      reader.read(slab);
      for (double* row = sums.data(); const auto& taps : all) {
        std::fill_n(row, inner, taps.empty() ? outside : 0);
        for (const auto& [position, weight] : taps) {
          const double* source = slab.data() + position * inner;
          for (Index i = 0; i < inner; ++i) row[i] += weight * source[i];
        }
        row += inner;
      }
      writer.write(sums);
    }
  };
  tracer.emit({.in = {x}, .out = {out}, .code = code});
  return out;
}

/// The card can repeat elements by itself.
View picked(Tracer& tracer, const View& x, std::size_t axis, const Shape& sources) {
  const Index repeats = std::ssize(sources) / x.shape[axis];
  bool repeated = repeats * x.shape[axis] == std::ssize(sources);
  for (Index i = 0; const Index source : sources) repeated = repeated && source == i++ / repeats;
  if (!repeated) return gather(tracer, x, tracer.list(sources), axis);
  if (repeats == 1) return x;
  Shape shape = x.shape;
  shape[axis] = std::ssize(sources);
  const View out = tracer.temporary(x.type, shape, x.stride_order());
  View runs = out.sliced(axis, 0, x.shape[axis], repeats).with_axis(axis + 1);
  std::tie(runs.shape[axis + 1], runs.strides[axis + 1]) = std::pair(repeats, out.strides[axis]);
  tracer.copy(x.with_axis(axis + 1), runs);
  return out;
}

Views lower_resize(OperatorCall& call) {
  const Resampler resampler(call);
  const std::vector<Axis> axes = axes_of(call, resampler.crops());
  Term x(call, call[0]);
  Shape shape = x.shape;
  for (const Axis& axis : axes) shape[axis.number] = axis.to;
  if (count_of(shape) == 0) return {call.tracer.scalar(0, x.type).broadcast(shape)};
  for (const Axis& axis : axes) {
    if (axis.scale == 1 && !resampler.crops()) continue;
    Weights weights = resampler.weights(axis);
    Shape sources;
    for (const auto& taps : weights) {
      if (taps.size() == 1) sources.push_back(taps[0].first);
    }
    x = x.like(sources.size() == weights.size()
                   ? picked(call.tracer, x, axis.number, sources)
                   : blended(call.tracer, x, axis.number, std::move(weights),
                             call.number("extrapolation_value", 0)));
  }
  if (is_float(call[0].type) || x.type == call[0].type) return {x.as(call[0].type)};
  return {call.tracer.map(Function::Quantise, {x, call.tracer.scalar(0, call[0].type)})};
}

Views lower_upsample(OperatorCall& call) {
  const std::string mode = call.text("mode", "nearest");
  return {call.apply("Resize", {call[0], {}, call[1]},
                     {{"mode", mode == "bilinear" ? "linear" : mode},
                      {"coordinate_transformation_mode", "asymmetric"},
                      {"nearest_mode", "floor"}})};
}

constexpr auto kResizing = std::to_array<NativeOperator>({
    {"Resize", 1, 4,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
     lower_resize},
    {"Upsample", 2, 2, "mode", lower_upsample},
});

}  // namespace

double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

std::span<const NativeOperator> resizing_operators() { return kResizing; }

}  // namespace caper::graph::detail
