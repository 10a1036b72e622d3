// Operators that read an image between its pixels, at places that an input gives.
#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

/// Offsets in a row-major plane, with their weights.
using Blend = std::vector<std::pair<Index, double>>;

double blend_at(const Blend& blend, const double* plane) {
  double sum = 0;
  for (const auto& [offset, weight] : blend) sum += weight * plane[offset];
  return sum;
}

struct Sampler {
  enum class Mode : std::uint8_t { Linear, Nearest, Cubic };
  enum class Edge : std::uint8_t { Zeros, Border, Reflection };

  /// Brings a place in pixels into the image, unless zeros lie around that.
  [[nodiscard]] double inside(double x, Index size) const {
    if (edge == Edge::Zeros) return x;
    const auto last = static_cast<double>(size - 1);
    if (edge == Edge::Reflection) {
      const double margin = corners ? 0 : 0.5;
      const double span = last + 2 * margin;
      x = span == 0 ? 0 : std::abs(std::remainder(x + margin, 2 * span)) - margin;
    }
    return std::clamp(x, 0.0, last);
  }

  /// Adds an axis to a blend over the axes before it.
  [[nodiscard]] Blend with_axis(const Blend& outer, double x, Index size) const {
    if (mode != Mode::Cubic) x = inside(x, size);
    const int count = mode == Mode::Nearest ? 1 : mode == Mode::Linear ? 2 : 4;
    const double first = count == 1 ? std::nearbyint(x) : std::floor(x) - (count == 4 ? 1 : 0);
    Blend blend;
    for (int i = 0; i < count; ++i) {
      const double distance = std::abs(first + i - x);
      const double weight = count == 1   ? 1
                            : count == 2 ? 1 - distance
                                         : cubic_weight(distance, -0.75);
      const double place = inside(first + i, size);
      if (std::isnan(place) || place < 0 || place >= static_cast<double>(size)) continue;
      for (const auto& [offset, share] : outer)
        blend.emplace_back(offset * size + static_cast<Index>(place), share * weight);
    }
    return blend;
  }

  [[nodiscard]] Blend at(double row, double column, const Shape& image) const {
    return with_axis(with_axis({{0, 1}}, row, image[2]), column, image[3]);
  }

  Mode mode = Mode::Linear;
  Edge edge = Edge::Zeros;
  bool corners = false;
};

void sample_grid(const Sampler& sampler, const View& x, const View& grid, const View& out) {
  const Index plane = count_of(part_of(x.shape, 2, x.rank()));
  Cursor places(grid);
  Cursor writer(out.permuted(with_last({1}, out.rank())));
  std::vector<double> place = lanes<double>(grid.shape.back());
  std::vector<double> pixel = lanes<double>(x.shape[1]);
  for (Index image = 0; image < x.shape[0]; ++image) {
    const std::vector<double> planes = read_all<double>(x.at(0, image));
    for (Index left = grid.at(0, image).size(); left > 0; left -= std::ssize(place)) {
      places.read(place);
      Blend blend{{0, 1}};
      for (std::size_t side = 0; side < place.size(); ++side) {
        const auto size = static_cast<double>(x.shape[side + 2]);
        const double along = (place[place.size() - 1 - side] + 1) / 2;
        blend = sampler.with_axis(blend, sampler.corners ? along * (size - 1) : along * size - 0.5,
                                  x.shape[side + 2]);
      }
      for (Index channel = 0; double& value : pixel)
        value = blend_at(blend, planes.data() + plane * channel++);
      writer.write(pixel);
    }
  }
}

Views lower_grid_sample(OperatorCall& call) {
  const View& x = call[0];
  call.require_rank(0, 3);
  call.require_rank(1, x.rank(), x.rank());
  const Shape sizes = part_of(call[1].shape, 1, x.rank() - 1);
  call.require_shape(1, joined(joined({x.shape[0]}, sizes), {sizes.size()}));
  if (x.size() == 0 && x.shape[0] * x.shape[1] > 0) refuse("the image has no pixels");
  const std::size_t mode =
      call.choice("mode", {"linear", "nearest", "cubic", "bilinear", "nearest", "bicubic"});
  const Sampler sampler{
      static_cast<Sampler::Mode>(mode % 3),
      static_cast<Sampler::Edge>(call.choice("padding_mode", {"zeros", "border", "reflection"})),
      call.flag("align_corners")};
  return {call.tracer.on_host({x.type, joined(part_of(x.shape, 0, 2), sizes)}, call.in,
                              [sampler](const Views& in, const Views& out) {
                                sample_grid(sampler, in[0], in[1], out[0]);
                              })};
}

Views lower_affine_grid(OperatorCall& call) {
  const Shape size = call.tracer.integers(call[1]);
  if (size.size() < 3) refuse("the size {} is not that of images", text_of(size));
  const Shape sides = part_of(size, 2, size.size());
  call.require_shape(0, {size[0], sides.size(), sides.size() + 1});
  const Term theta = wide_input(call);
  const Shape column = joined(sides, {1});
  Views coordinates;
  for (std::size_t side = sides.size(); side-- > 0;) {
    const Term at = positions(call, sides[side], sides.size() - side).as(theta.type) * 2;
    const auto count = static_cast<double>(sides[side]);
    const Term from_edge =
        call.flag("align_corners") ? at / std::max(count - 1, 1.0) : (at + 1) / count;
    coordinates.push_back((from_edge - 1).broadcast(column));
  }
  coordinates.push_back(call.tracer.scalar(1, theta.type).broadcast(column));
  const Term places = theta.like(call.tracer.concatenate(coordinates, sides.size()));
  const View moved =
      call.tracer.matmul(places.in_shape({count_of(sides), sides.size() + 1}), theta.transposed());
  return {theta.like(moved)
              .in_shape(joined(joined({size[0]}, sides), {sides.size()}))
              .as(call[0].type)};
}

struct RoiAlign {
  void operator()(const Views& in, const Views& out) const {
    const std::vector<Index> images = read_all<Index>(in[2]);
    const std::vector<double> planes = read_all<double>(in[0]);
    const Index channels = in[0].shape[1];
    const Index plane = in[0].shape[2] * in[0].shape[3];
    Cursor writer(out[0]);
    for (Index roi = 0; const Index image : images) {
      if (image < 0 || image >= in[0].shape[0]) refuse("there is no image {}", image);
      const auto bins = samples_in(read_all<double>(in[1].at(0, roi++)), in[0].shape, out[0].shape);
      for (Index channel = 0; channel < channels; ++channel) {
        for (const std::vector<Blend>& samples : bins) {
          const double value =
              pooled(samples, planes.data() + (image * channels + channel) * plane);
          writer.write(&value, 1);
        }
      }
    }
  }

  /// ONNX's maximum is that of the weighted pixels, and not of the samples.
  [[nodiscard]] double pooled(const std::vector<Blend>& samples, const double* plane) const {
    double result = average || samples.empty() ? 0 : -HUGE_VAL;
    for (const Blend& blend : samples) {
      if (average) result += blend_at(blend, plane) / static_cast<double>(samples.size());
      if (!average && blend.empty()) result = std::max(result, 0.0);
      for (const auto& [offset, weight] : average ? Blend() : blend)
        result = std::max(result, weight * plane[offset]);
    }
    return result;
  }

  /// Along one side: for each bin, the places of its samples.
  [[nodiscard]] std::vector<std::vector<double>> places(double first, double last,
                                                        Index bins) const {
    constexpr double kMostSamples = 4096;
    const double length =
        half_pixel ? (last - first) * scale : std::max((last - first) * scale, 1.0);
    const double step = length / static_cast<double>(bins);
    const double count =
        ratio > 0 ? static_cast<double>(ratio) : std::ceil(static_cast<float>(step));
    if (!(count * static_cast<double>(bins) <= kMostSamples))
      refuse("a region has more than {} samples along a side", kMostSamples);
    std::vector<std::vector<double>> all(static_cast<std::size_t>(bins));
    for (double start = first * scale - (half_pixel ? 0.5 : 0); std::vector<double> & bin : all) {
      for (int i = 0; i < count; ++i) bin.push_back(start + (i + 0.5) * step / count);
      start += step;
    }
    return all;
  }

  [[nodiscard]] std::vector<std::vector<Blend>> samples_in(const std::vector<double>& roi,
                                                           const Shape& image,
                                                           const Shape& out) const {
    const Sampler sampler{.edge = Sampler::Edge::Border};
    const auto is_near = [](double x, Index size) {
      return x >= -1 && x <= static_cast<double>(size);
    };
    std::vector<std::vector<Blend>> bins;
    for (const std::vector<double>& rows : places(roi[1], roi[3], out[2])) {
      for (const std::vector<double>& columns : places(roi[0], roi[2], out[3])) {
        std::vector<Blend>& samples = bins.emplace_back();
        for (const double y : rows) {
          for (const double x : columns)
            samples.push_back(is_near(y, image[2]) && is_near(x, image[3]) ? sampler.at(y, x, image)
                                                                           : Blend());
        }
      }
    }
    return bins;
  }

  bool average;
  bool half_pixel;
  Index ratio;
  double scale;
};

Views lower_roi_align(OperatorCall& call) {
  call.require_rank(0, 4, 4);
  call.require_rank(2, 1, 1);
  call.require_shape(1, {call[2].size(), 4});
  if (call[0].shape[2] * call[0].shape[3] == 0) refuse("the image has no pixels");
  const Shape shape{call[2].size(), call[0].shape[1], call.integer("output_height", 1),
                    call.integer("output_width", 1)};
  const RoiAlign code{
      call.choice("mode", {"avg", "max"}) == 0,
      call.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0,
      call.integer("sampling_ratio", 0), call.number("spatial_scale", 1)};
  return {call.tracer.on_host({call[0].type, shape}, call.in, code)};
}

/// The moved taps are sampled as a grid, and then the convolution is a matrix multiply.
Views lower_deform_conv(OperatorCall& call) {
  const Term x = wide_input(call);
  const View& kernel = call[1];
  call.require_one_type();
  for (const std::size_t slot : {0U, 1U}) call.require_rank(slot, 4, 4);
  const Index groups = groups_of(call, x, kernel);
  const Index parts = call.integer("offset_group", 1);
  if (parts < 1 || x.shape[1] % parts != 0) refuse("offset_group does not divide the channels");
  const auto [window, sizes] = window_of(call, x.shape, part_of(kernel.shape, 2, 4));
  const Index batch = x.shape[0];
  const Index taps = count_of(window.kernel);
  call.require_shape(2, joined({batch, parts * taps * 2}, sizes));
  call.require_shape(3, {kernel.shape[0]});
  call.require_shape(4, joined({batch, parts * taps}, sizes));
  const Term offsets =
      wide_input(call, 2)
          .as(Type::Float64)
          .in_shape(joined(joined({batch * parts}, window.kernel), joined({2}, sizes)));
  Views places;
  for (const std::size_t side : {1U, 0U}) {
    const auto number = [&](const Shape& sides) { return static_cast<double>(sides[side]); };
    const Term usual = positions(call, window.kernel[side], 3 - side) * number(window.dilation) +
                       positions(call, sizes[side], 1 - side) * number(window.stride) -
                       number(window.before);
    const Term pixels = offsets.like(offsets.at(3, static_cast<Index>(side))) + usual;
    places.push_back(((pixels * 2 + 1) / static_cast<double>(x.shape[side + 2]) - 1)
                         .in_shape({batch * parts, taps, count_of(sizes), 1}));
  }
  const View images = x.in_shape({batch * parts, x.shape[1] / parts, x.shape[2], x.shape[3]});
  Term columns(call, call.apply("GridSample", {images, call.tracer.concatenate(places, 3)}));
  if (call[4])
    columns = columns * wide_input(call, 4).in_shape({batch * parts, 1, taps, count_of(sizes)});
  const Index depth = kernel.shape[1] * taps;
  Term out(call, call.tracer.matmul(
                     wide_input(call, 1).in_shape({groups, kernel.shape[0] / groups, depth}),
                     columns.in_shape({batch, groups, depth, count_of(sizes)})));
  out = out.in_shape(joined({batch, kernel.shape[0]}, sizes));
  return {(call[3] ? out + wide_input(call, 3).in_shape({kernel.shape[0], 1, 1}) : out)
              .as(call[0].type)};
}

constexpr auto kSampling = std::to_array<NativeOperator>({
    {"AffineGrid", 2, 2, "align_corners", lower_affine_grid},
    {"DeformConv", 3, 5, "dilations group kernel_shape offset_group pads strides",
     lower_deform_conv},
    {"GridSample", 2, 2, "align_corners mode padding_mode", lower_grid_sample},
    {"RoiAlign", 3, 3,
     "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
     lower_roi_align},
});

}  // namespace

std::span<const NativeOperator> sampling_operators() { return kSampling; }

}  // namespace caper::graph::detail
