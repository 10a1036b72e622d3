// Windows that move over an image, in which each channel keeps to itself.
#include "afu/tensor/kernels/table.hpp"

namespace caper::tensor::core::CAPER_ISA {
namespace {

template <Index kPixels>
HWY_INLINE void convolve_pixels(const DepthwiseRow& task, Index x) {
  for (Index channel = 0; channel < task.channels; channel += kLanes) {
    Floats sums[kPixels];
    for (Floats& sum : sums) sum = all(0);
    for (Index k = 0; k < task.tap_count; ++k) {
      const float* const tap = task.first + x * task.step + task.taps[k] + channel;
      const Floats weights = load(task.weights + k * task.channels + channel);
#pragma GCC unroll 8
      for (Index i = 0; i < kPixels; ++i)
        sums[i] = fused(load(tap + i * task.step), weights, sums[i]);
    }
#pragma GCC unroll 8
    for (Index i = 0; i < kPixels; ++i) store(sums[i], task.sums + (x + i) * task.pitch + channel);
  }
}

}  // namespace

void pool(Feature kind, const Pooling& task) {
  const auto each_tap = [&](Index channel, auto take) {
    for (Index row = 0; row < task.rows; ++row) {
      const float* tap = task.first + row * task.row_pitch + channel;
      for (Index column = 0; column < task.columns; ++column, tap += task.column_pitch)
        take(load(tap));
    }
  };
  // As integers these are in the floats' order, with -0 below +0. Doing it twice undoes it.
  const auto ordered = [](Ints bits) {
    return hn::Xor(bits, hn::And(hn::ShiftRight<31>(bits), all_ints(INT32_MAX)));
  };
  for (Index channel = 0; channel < task.channels; channel += kLanes) {
    Floats result = all(0);
    if (kind == Feature::MaxPool) {
      Ints most = ordered(bits_of(all(-kInfinity)));
      each_tap(channel, [&](Floats x) { most = hn::Max(most, ordered(bits_of(canonical(x)))); });
      result = from_bits(ordered(most));
    } else {
      each_tap(channel, [&](Floats x) { result = hn::Add(result, x); });
      result = canonical(hn::Div(result, all(task.divisor)));
    }
    store(result, task.out + channel);
  }
}

void convolve_depthwise(const DepthwiseRow& task) {
  // So many sums keep the multipliers busy. A last group overlaps the one before it.
  constexpr Index kTogether = 7;
  const DepthwiseRow own = task;
  if (own.pixels < kTogether) {
    for (Index x = 0; x < own.pixels; ++x) convolve_pixels<1>(own, x);
    return;
  }
  for (Index x = 0; x < own.pixels; x += kTogether)
    convolve_pixels<kTogether>(own, HWY_MIN(x, own.pixels - kTogether));
}

}  // namespace caper::tensor::core::CAPER_ISA
