#include <algorithm>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/kernels/kernels.hpp"

namespace caper::graph::detail {
namespace {

/// The taps of one window along one axis.
struct Taps {
  Index first;   ///< The place of the first that lies in the image,
  Index inside;  ///< how many do,
  Index padded;  ///< and how many lie in it or in its padding.
};

Taps taps_at(const Window& window, std::size_t side, Index size, Index position) {
  const Index start = position * window.stride[side] - window.before[side];
  const Index gap = window.dilation[side];
  const auto below = [&](Index end) {
    return std::clamp<Index>((end - start + gap - 1) / gap, 0, window.kernel[side]);
  };
  return {start + below(0) * gap, below(size) - below(0), below(size + window.after[side])};
}

class PoolKernel {
 public:
  PoolKernel(const Step& step, const View& in, const View& out)
      : window_(step.window),
        average_(step.kind == Kind::AveragePool),
        sizes_(part_of(in.shape, 2, in.rank())),
        strides_(row_major_strides(sizes_)),
        results_(part_of(out.shape, 2, out.rank())),
        result_strides_(row_major_strides(results_)),
        lowest_(range_of<double>(in.type).first),
        taps_(sizes_.size()),
        plane_(lanes<double>(count_of(sizes_))) {}

  void run(const View& in, const Views& out) {
    Cursor reader(in);
    Cursor writer(out[0]);
    Cursor index_writer(out.back());
    std::vector<double> values = lanes<double>(count_of(results_));
    std::vector<Index> indices(values.size());
    for (Index plane = 0; plane < in.shape[0] * in.shape[1]; ++plane) {
      reader.read(plane_);
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = pooled(static_cast<Index>(i));
        indices[i] = plane * std::ssize(plane_) +
                     (window_.column_major ? column_major_offset(best_) : best_);
      }
      writer.write(values);
      if (out.size() > 1) index_writer.write(indices);
    }
  }

 private:
  double pooled(Index result) {
    Index divisor = 1;
    for (std::size_t side = 0; side < taps_.size(); ++side) {
      const Index position = result / result_strides_[side] % results_[side];
      taps_[side] = taps_at(window_, side, sizes_[side], position);
      divisor *= window_.count_padding ? taps_[side].padded : taps_[side].inside;
    }
    value_ = average_ ? 0 : lowest_;
    best_ = -1;
    visit(0, 0);
    return average_ ? value_ / static_cast<double>(divisor) : value_;
  }

  void visit(std::size_t side, Index offset) {  // NOLINT(misc-no-recursion): once for each axis.
    if (side == taps_.size()) {
      const double x = plane_[static_cast<std::size_t>(offset)];
      if (average_) {
        value_ += x;
      } else if (best_ < 0 || x > value_ || (is_nan(x) && !is_nan(value_))) {
        value_ = x;
        best_ = offset;
      }
      return;
    }
    for (Index tap = 0; tap < taps_[side].inside; ++tap) {
      visit(side + 1, offset + (taps_[side].first + tap * window_.dilation[side]) * strides_[side]);
    }
  }

  /// A row-major offset as a column-major one.
  [[nodiscard]] Index column_major_offset(Index offset) const {
    Index result = 0;
    for (std::size_t side = sizes_.size(); side-- > 0;) {
      result = result * sizes_[side] + offset / strides_[side] % std::max<Index>(sizes_[side], 1);
    }
    return result;
  }

  const Window& window_;
  bool average_;
  Shape sizes_, strides_, results_, result_strides_;
  double lowest_;
  std::vector<Taps> taps_;
  std::vector<double> plane_;
  double value_ = 0;
  Index best_ = -1;
};

}  // namespace

void pool_windows(const Step& step, const View& in, const Views& out) {
  PoolKernel(step, in, out[0]).run(in, out);
}

}  // namespace caper::graph::detail
