// A batch of the program's rows, as keys, with their margins so far.
#pragma once

#include <algorithm>
#include <caper/afu.hpp>
#include <vector>

#include "afu/forest/isa/layout.hpp"

namespace caper::forest::core {

class RowBuffer {
 public:
  /// How many rows to buffer: a multiple of `rows_in_flight`, unless they are too wide for that.
  static std::size_t capacity(const Forest& forest, std::size_t rows_in_flight) {
    constexpr std::size_t kWords = (std::size_t{1} << 20) / sizeof(Key);
    const std::size_t rows = std::max<std::size_t>(kWords / (forest.features + forest.outputs), 1);
    return rows < rows_in_flight ? rows : rows - rows % rows_in_flight;
  }

  afu::Task<> load(const Arguments& job, const Forest& forest, std::span<const double> initial,
                   std::uint64_t first_row, std::size_t count) {
    count_ = count;
    features_ = forest.features;
    outputs_ = forest.outputs;
    keys_.resize(count * features_);
    margins_.resize(count * outputs_);
    for (std::size_t row = 0; row < count; ++row) std::ranges::copy(initial, margins(row));
    if (features_ == 0) co_return;

    const std::size_t size = job.is_double != 0 ? sizeof(double) : sizeof(float);
    bytes_.resize(keys_.size() * size);
    const bool by_column = features_ == 1 || std::abs(job.row_pitch) < std::abs(job.feature_pitch);
    const Axis down{count, job.row_pitch}, across{features_, job.feature_pitch};
    const auto start = job.rows + first_row * static_cast<std::uint64_t>(job.row_pitch);
    std::vector<afu::Pending<>> reads =
        start_reads(start, size, by_column ? down : across, by_column ? across : down);
    for (afu::Pending<>& access : reads) co_await access;

    if (job.is_double == 0) {
      make_keys<float, float>(by_column);
    } else if (forest.rounds_to_float != 0) {
      make_keys<double, float>(by_column);
    } else {
      make_keys<double, double>(by_column);
    }
  }

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const Key* keys(std::size_t row) const { return keys_.data() + row * features_; }
  [[nodiscard]] double* margins(std::size_t row) { return margins_.data() + row * outputs_; }
  [[nodiscard]] std::span<const double> all_margins() const { return margins_; }

 private:
  struct Axis {
    std::size_t count;
    std::int64_t pitch;
  };

  std::vector<afu::Pending<>> start_reads(HostPtr<const std::byte> start, std::size_t size,
                                          Axis inner, Axis outer) {
    const std::size_t run = inner.count * size;
    std::vector<afu::Pending<>> reads;
    if (std::cmp_equal(inner.pitch, size)) {
      const bool is_dense = std::cmp_equal(outer.pitch, run);
      reads.push_back(
          afu::read(start, bytes_, is_dense ? afu::Rows() : afu::Rows(run, outer.pitch)));
      return reads;
    }
    reads.reserve(outer.count);
    for (std::size_t i = 0; i < outer.count; ++i, start += outer.pitch) {
      reads.push_back(
          afu::read(start, std::span(bytes_).subspan(i * run, run), afu::Rows(size, inner.pitch)));
    }
    return reads;
  }

  template <typename Stored, typename Compared>
  void make_keys(bool by_column) {
    const std::size_t row_step = by_column ? 1 : features_;
    const std::size_t feature_step = by_column ? count_ : 1;
    const std::byte* const bytes = bytes_.data();
    Key* key = keys_.data();
    for (std::size_t row = 0, rows = count_, features = features_; row < rows; ++row) {
      for (std::size_t feature = 0; feature < features; ++feature) {
        Stored value;
        std::memcpy(&value, bytes + (row * row_step + feature * feature_step) * sizeof value,
                    sizeof value);
        *key++ = key_of(static_cast<Compared>(value));
      }
    }
  }

  std::size_t count_ = 0;
  std::size_t features_ = 0;
  std::size_t outputs_ = 0;
  std::vector<std::byte> bytes_;
  std::vector<Key> keys_;
  std::vector<double> margins_;
};

}  // namespace caper::forest::core
