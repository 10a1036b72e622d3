#include <algorithm>
#include <numeric>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/kernels/kernels.hpp"

namespace caper::graph::detail {
namespace {

Index row_length(const View& view, std::size_t axes) {
  return count_of(part_of(view.shape, view.rank() - axes, view.rank()));
}

/// The first of equal ones, and the first NaN before any number.
template <typename Lane>
Index extreme_of(const std::vector<Lane>& row, bool greatest) {
  auto best = row.begin();
  for (auto at = best; at != row.end() && !is_nan(*best); ++at) {
    if (is_nan(*at) || (greatest ? *at > *best : *at < *best)) best = at;
  }
  return best - row.begin();
}

template <typename Lane>
Lane reduced(const std::vector<Lane>& row, Reduction reduction, Type type) {
  const bool greatest = reduction == Reduction::Max || reduction == Reduction::ArgMax;
  switch (reduction) {
    case Reduction::Sum:
    case Reduction::Mean: {
      const Lane sum = std::accumulate(row.begin(), row.end(), Lane{}, plus<Lane>);
      const bool plain = reduction == Reduction::Sum || (std::integral<Lane> && row.empty());
      return plain ? sum : sum / static_cast<Lane>(row.size());
    }
    case Reduction::Product:
      return std::accumulate(row.begin(), row.end(), Lane{1}, times<Lane>);
    case Reduction::Min:
    case Reduction::Max:
      if (row.empty()) return greatest ? range_of<Lane>(type).first : range_of<Lane>(type).second;
      return row[static_cast<std::size_t>(extreme_of(row, greatest))];
    default:
      return static_cast<Lane>(extreme_of(row, greatest));
  }
}

}  // namespace

void reduce_rows(const Step& step, const View& in, const View& out) {
  Cursor reader(in);
  Cursor writer(out);
  with_lane(in.type, [&](auto lane) {
    auto row = lanes<decltype(lane)>(row_length(in, step.axes));
    for (Index left = out.size(); left > 0; --left) {
      reader.read(row);
      const auto result = reduced(row, step.reduction, in.type);
      writer.write(&result, 1);
    }
  });
}

double int8_scale_of(const View& x) {
  constexpr Index kPiece = 512;
  Cursor reader(x.permuted(x.stride_order()));
  std::array<float, kPiece> piece{};
  float largest = 0;
  for (Index left = x.size(); left > 0; left -= kPiece) {
    reader.read(piece.data(), std::min(left, kPiece));
    for (const float value : piece) largest = std::max(largest, std::abs(value));
  }
  // The card multiplies two scales, and wants a normal float.
  return std::clamp(largest / 127.0, 1e-15, 1e15);
}

void calibrate(const View& x, const View& scale, const View& zero_point) {
  std::vector<double> values = read_all<double>(x);
  values.push_back(0);
  const auto least = static_cast<float>(reduced(values, Reduction::Min, x.type));
  const float span = static_cast<float>(reduced(values, Reduction::Max, x.type)) - least;
  const float step = span == 0 ? 1 : span / 255;
  const Array steps = Array::scalar(-least / step);
  copy_elements(View::of(Array::scalar(step)), scale);
  map_elements({.function = Function::Quantise}, {View::of(steps), View::of(Array::scalar(0.0))},
               zero_point);
}

void softmax_rows(const Step& step, const View& in, const View& out) {
  Cursor reader(in);
  Cursor writer(out);
  std::vector<double> row = lanes<double>(row_length(in, 1));
  const bool log = step.kind == Kind::LogSoftmax;
  for (Index left = in.size(); left > 0; left -= std::ssize(row)) {
    reader.read(row);
    const double top = reduced(row, Reduction::Max, in.type);
    // Without the largest term, which is 1, so that a small logarithm keeps its digits.
    double rest = 0;
    bool passed_top = false;
    for (double& x : row) {
      const double weight = std::exp(x - top);
      if (weight != 1 || std::exchange(passed_top, true)) rest += weight;
      x = log ? x - top : weight;
    }
    const double log_sum = std::log1p(rest);
    for (double& x : row) x = log ? x - log_sum : x / (1 + rest);
    writer.write(row);
  }
}

void normalise_rows(const Step& step, const Views& in, const View& out) {
  const Index length = row_length(in[0], step.axes);
  std::vector<double> row = lanes<double>(length);
  std::array<std::vector<double>, 2> parameters{std::vector(row.size(), 1.0), row};
  std::array<std::optional<Cursor>, 2> sources;
  for (std::size_t i = 0; i + 1 < in.size(); ++i) {
    if (in[i + 1]) sources.at(i).emplace(in[i + 1].broadcast(out.shape));
  }
  Cursor reader(in[0]);
  Cursor writer(out);
  for (Index left = out.size(); left > 0; left -= length) {
    reader.read(row);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (auto& source = sources[i]) source->read(parameters[i]);
    }
    const double mean = step.kind == Kind::LayerNorm ? reduced(row, Reduction::Mean, out.type) : 0;
    double squares = 0;
    for (const double x : row) squares += (x - mean) * (x - mean);
    const double factor = 1 / std::sqrt(squares / static_cast<double>(length) + step.factor);
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = (row[i] - mean) * factor * parameters[0][i] + parameters[1][i];
    }
    writer.write(row);
  }
}

}  // namespace caper::graph::detail
