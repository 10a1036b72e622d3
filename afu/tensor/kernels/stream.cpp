// Products of few rows, whose time is that of reading b. So b is read once, in the order in which
// it lies, and is not packed. The sums are those of multiply.cpp, bit for bit.
#include <utility>

#include "afu/tensor/kernels/table.hpp"
#include "afu/tensor/kernels/transpose.hpp"

namespace caper::tensor::core::CAPER_ISA {
namespace {

constexpr Index kDeepestSweep = 32;
/// With so few rows the sweeps are shallow, and what is fetched for the next fits the first cache.
constexpr Index kVeryFewRows = 2;
/// AVX-512 has twice the registers.
constexpr Index kRowsAtOnce = kLanes == 16 ? 2 * kMostRows : kMostRows;
/// With more rows, packing b is faster than streaming it. Wide panels reach that point sooner.
constexpr Index kMostStreamedRows = kWidePanel == kPanel ? 64 : 40;

/// Some of b's rows, all the way across. It fetches as many that follow them, `gap` apart and in
/// the order in which they lie, which memory serves best.
template <Index kRows>
HWY_NOINLINE void sweep_across(const Multiplication& task, Index row, Index columns, Index first,
                               Index depth, Index gap) {
  // Here the activations need neither a register for each row nor their taps.
  alignas(64) float a[kRows][kDeepestSweep];
  const bool in_vectors = depth % kLanes == 0 && are_consecutive(task.a_taps + first, depth);
  for (Index i = 0; i < kRows; ++i) {
    const float* const from = task.a + task.a_rows[row + i];
    if (!in_vectors) {
      for (Index k = 0; k < depth; ++k) a[i][k] = from[task.a_taps[first + k]];
      continue;
    }
    for (Index k = 0; k < depth; k += kLanes) store(load(from + task.a_taps[first] + k), a[i] + k);
    __builtin_prefetch(from + task.a_taps[first] + 2 * depth);
  }
  const Index pitch = task.pitch;
  const bool fresh = task.fresh && first == 0;
  const std::int32_t* const taps = task.b_taps + first;
  const float* next = task.b + taps[0] + depth * gap;
  const float* end_of_next = next + columns;
  for (Index column = 0; column < columns; column += kPanel) {
    float* const sums = task.sums + row * pitch + column;
    const float* const b = task.b + column;
    Floats left[kRows], right[kRows];
#pragma GCC unroll 12
    for (Index i = 0; i < kRows; ++i) {
      left[i] = fresh ? all(0) : load(sums + i * pitch);
      right[i] = fresh ? all(0) : load(sums + i * pitch + kLanes);
    }
    for (Index k = 0; k < depth; ++k) {
      const float* const weights = b + taps[k];
      for (Index j = 0; j < kPanel; j += kFloatsInLine) __builtin_prefetch(next + j);
      next += kPanel;
      if (next == end_of_next) [[unlikely]] {
        end_of_next += gap;
        next += gap - columns;
      }
      const Floats left_weights = load(weights);
      const Floats right_weights = load(weights + kLanes);
#pragma GCC unroll 12
      for (Index i = 0; i < kRows; ++i) {
        const Floats activation = all(a[i][k]);
        left[i] = fused(activation, left_weights, left[i]);
        right[i] = fused(activation, right_weights, right[i]);
      }
    }
#pragma GCC unroll 12
    for (Index i = 0; i < kRows; ++i) {
      store(left[i], sums + i * pitch);
      store(right[i], sums + i * pitch + kLanes);
    }
  }
}

template <Index... kLess>
void stream_rows(const Multiplication& task, Index columns,
                 std::integer_sequence<Index, kLess...>) {
  constexpr decltype(&sweep_across<1>) kSweeps[]{sweep_across<kLess + 1>...};
  // Memory keeps up best with few streams, but each sweep also loads and stores its sums.
  const Index depth = task.rows > kVeryFewRows ? kDeepestSweep : columns > 1024 ? 2 : 4;
  const Index gap = task.b_taps[1] - task.b_taps[0];
  for (Index first = 0; first < task.depth; first += depth) {
    for (Index row = 0; row < task.rows;) {
      const Index left = task.rows - row;
      const Index rows = divide_up(left, divide_up(left, kRowsAtOnce));
      kSweeps[rows - 1](task, row, columns, first, HWY_MIN(depth, task.depth - first), gap);
      row += rows;
    }
  }
}

#if HWY_NATIVE_FMA && HWY_TARGET != HWY_SCALAR
constexpr Index kMostRowsDown = 4;
constexpr Index kStreams = 16;

/// Each lane has `each` columns of b in a row, so it reads one long stream.
template <Index kRows>
HWY_NOINLINE void stream_columns(const Multiplication& task, Index first_column, Index each) {
  constexpr Index kInRow = kStreams / kLanes;
  const Index pitch = task.b_pitch * each;
  const Index depth = task.depth;
  const float* a[kRows];
  for (Index i = 0; i < kRows; ++i) a[i] = task.a + task.a_rows[i] + task.a_taps[0];
  for (Index column = first_column; column < first_column + each; ++column) {
    const float* const b = task.b + column * task.b_pitch + task.b_taps[0];
    float kept[kRows * kStreams];
    const auto sum_at = [&](Index n) -> float& {
      return task.sums[n / kStreams * task.pitch + column + n % kStreams * each];
    };
    for (Index n = 0; n < kRows * kStreams; ++n) kept[n] = task.fresh ? 0 : sum_at(n);
    Floats sums[kRows * kInRow];
    for (Index n = 0; n < kRows * kInRow; ++n) sums[n] = load(kept + n * kLanes);
    for (Index first = 0; first < depth; first += 4) {
#pragma GCC unroll 4
      for (Index v = 0; v < kInRow; ++v) {
        transpose_four(
            kFloats, b + v * kLanes * pitch + first, pitch, [&](Index k, Floats weights) {
#pragma GCC unroll 4
              for (Index i = 0; i < kRows; ++i)
                sums[i * kInRow + v] = fused(all(a[i][first + k]), weights, sums[i * kInRow + v]);
            });
      }
    }
    for (Index n = 0; n < kRows * kInRow; ++n) store(sums[n], kept + n * kLanes);
    for (Index n = 0; n < kRows * kStreams; ++n) sum_at(n) = kept[n];
  }
}

Index stream_columns(const Multiplication& task, Index columns) {
  if (task.rows > kMostRowsDown || task.depth % 4 != 0 || columns < kStreams ||
      !are_consecutive(task.b_taps, task.depth) || !are_consecutive(task.a_taps, task.depth))
    return 0;
  constexpr void (*kKernels[])(const Multiplication&, Index, Index){
      stream_columns<1>, stream_columns<2>, stream_columns<3>, stream_columns<4>};
  // An odd count keeps the streams in different sets of the cache.
  const Index each = (columns / kStreams - 1) | 1;
  kKernels[task.rows - 1](task, 0, each);
  if (each != columns / kStreams) kKernels[task.rows - 1](task, each * kStreams, 1);
  return columns / kStreams * kStreams;
}
#else
Index stream_columns(const Multiplication& /*task*/, Index /*columns*/) { return 0; }
#endif

}  // namespace

Index stream(const Multiplication& task) {
  const Index columns = task.columns / kPanel * kPanel;
  // Gathering the activations is worth its cost only with enough columns.
  const Index most_rows = columns >= 128 ? kMostStreamedRows : 24;
  if (task.integer || task.rows > most_rows || task.rows == 0 || task.depth < 2 || columns == 0)
    return 0;
  if (task.b_pitch != 1) return stream_columns(task, columns);
  stream_rows(task, columns, std::make_integer_sequence<Index, kRowsAtOnce>());
  return columns;
}

}  // namespace caper::tensor::core::CAPER_ISA
