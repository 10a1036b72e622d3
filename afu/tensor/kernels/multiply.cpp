// Every sum is one chain of fused multiply-adds in the order of depth, as in the systolic array.
#include <utility>

#include "afu/tensor/kernels/block.hpp"
#include "afu/tensor/kernels/transpose.hpp"

namespace caper::tensor::core::CAPER_ISA {
namespace {

/// So many int8 products add up to less than 2^24.
constexpr Index kMostIntegerDepth = 256;
/// A narrow panel of this depth stays in the first cache. A wide one is read from the second
/// anyway, so it is deeper, and its sums are loaded and stored less often.
constexpr Index kMostDepth = kWidePanel == kPanel ? 256 : 768;
static_assert(kWidestPanel % kPanel == 0 && kWidePanel <= 2 * kPanel);

/// Some of b's rows and columns, which are packed so that they lie together.
struct Panel {
  [[nodiscard]] bool is_wide(const Multiplication& task) const {
    return task.columns - column > kPanel;
  }

  Index first;
  Index depth;
  Index column;
  bool contiguous;  ///< Whether b's taps are.
  float* packed;
};

template <Index kWidth>
HWY_INLINE void copy_rows(const float* b, const std::int32_t* taps, Index count, float* to) {
  for (Index k = 0; k < count; ++k) {
    const float* const row = b + taps[k];
    for (Index j = 0; j < kWidth; j += kLanes) store(load(row + j), to + k * kWidth + j);
  }
}

template <Index kWidth>
void pack_as(const Multiplication& task, const Panel& panel) {
  const float* b = task.b + panel.column * task.b_pitch;
  const std::int32_t* taps = task.b_taps + panel.first;
  const Index width = HWY_MIN(kWidth, task.columns - panel.column);
  float* const to = panel.packed;
  if (task.b_pitch == 1 && width == kWidth) return copy_rows<kWidth>(b, taps, panel.depth, to);
  if (width < kWidth)
    __builtin_memset(to, 0, sizeof(float) * kWidth * static_cast<std::size_t>(panel.depth));
  if (panel.contiguous) {
    if (panel.depth > 0) transpose_tile(b + taps[0], task.b_pitch, to, kWidth, width, panel.depth);
    return;
  }
  for (Index k = 0; k < panel.depth; ++k) {
    for (Index j = 0; j < width; ++j) to[k * kWidth + j] = b[j * task.b_pitch + taps[k]];
  }
}

void pack(const Multiplication& task, const Panel& panel) {
  if (panel.is_wide(task)) return pack_as<kWidePanel>(task, panel);
  pack_as<kPanel>(task, panel);
}

/// So many fetches take as long as memory does to answer one.
constexpr Index kLag = 16;

/// Stretches of b as long as a wide panel's rows, which a block fetches while it multiplies. It
/// also packs those that were fetched a little earlier.
struct Fetches {
  const float* b = nullptr;
  const std::int32_t* offsets = nullptr;
  Index first = 0;
  Index end = 0;
  Index period = 0;         ///< The taps from one to the next.
  float* packed = nullptr;  ///< Or null, if they are no rows of the panel.
};

template <Index kWidth, Index kRows>
HWY_NOINLINE void multiply_block(const Multiplication& task, const Panel& panel, const Block& block,
                                 const Fetches fetches) {
  constexpr Index kVectors = kWidth / kLanes;
  const auto place = [](Index n, Index pitch) {
    return n / kVectors * pitch + n % kVectors * kLanes;
  };
  const float* a[kRows];
  for (Index i = 0; i < kRows; ++i) a[i] = task.a + task.a_rows[block.row + i];
  Floats sums[kRows * kVectors];
#pragma GCC unroll 24
  for (Index n = 0; n < kRows * kVectors; ++n) sums[n] = all(0);
  if (block.before != nullptr && !task.integer) {
#pragma GCC unroll 24
    for (Index n = 0; n < kRows * kVectors; ++n) {
      const float* const before = block.before + place(n, block.before_pitch);
      sums[n] = load(before);
      if (n % kVectors * kLanes % kFloatsInLine == 0)
        __builtin_prefetch(before + kRows * block.before_pitch);
    }
  }
  const float* packed = panel.packed;
  const std::int32_t* tap = task.a_taps + panel.first;
  const std::int32_t* const end = tap + panel.depth;
  const auto add_tap = [&]() __attribute__((always_inline)) {
    Floats weights[kVectors];
#pragma GCC unroll 4
    for (Index j = 0; j < kVectors; ++j) weights[j] = load(packed + j * kLanes);
#pragma GCC unroll 24
    for (Index n = 0; n < kRows * kVectors; ++n)
      sums[n] = fused(all(a[n / kVectors][*tap]), weights[n % kVectors], sums[n]);
    ++tap;
    packed += kWidth;
  };
  for (Index fetch = fetches.first; fetch < fetches.end; ++fetch) {
    // A line that a row shares with the panel before has come with that.
    for (Index j = kFloatsInLine - 1; j < kWidePanel; j += kFloatsInLine)
      __builtin_prefetch(fetches.b + fetches.offsets[fetch] + j);
    if (fetches.packed != nullptr && fetch >= kLag)
      copy_rows<kWidePanel>(fetches.b, fetches.offsets + fetch - kLag, 1,
                            fetches.packed + (fetch - kLag) * kWidePanel);
    for (const std::int32_t* const next = tap + fetches.period; tap != next;) {
      add_tap();
      add_tap();
    }
  }
#pragma GCC unroll 4
  while (tap != end) add_tap();
  if (task.integer) {
#pragma GCC unroll 24
    for (Index n = 0; n < kRows * kVectors; ++n) {
      const Ints before = block.before != nullptr
                              ? bits_of(load(block.before + place(n, block.before_pitch)))
                              : all_ints(0);
      sums[n] = from_bits(hn::Add(hn::ConvertTo(kInts, sums[n]), before));
    }
  }
  float* const after = block.after;
  const Index pitch = block.after_pitch;
#pragma GCC unroll 24
  for (Index n = 0; n < kRows * kVectors; ++n) store(sums[n], after + place(n, pitch));
}

/// Brings the next panel from memory a slice at a time, while the blocks of this one multiply.
class Packer {
 public:
  Packer(const Multiplication& task, const Panel& current, const Panel& next)
      : task_(task), next_(next), b_(task.b + next.column * task.b_pitch) {
    if (next.depth == 0 || task.columns - next.column < kWidePanel) return;
    if (task.b_pitch == 1) {
      offsets_ = task.b_taps + next.first;
      count_ = next.depth;
    } else if (next.contiguous && task.b_pitch < INT32_MAX / (2 * kWidePanel)) {
      b_ += task.b_taps[next.first];
      for (Index j = 0; j < kWidePanel; ++j) {
        for (Index k = 0; k < next.depth; k += kWidePanel)
          along_[count_++] = static_cast<std::int32_t>(j * task.b_pitch + k);
      }
    }
    // Memory keeps up best if it is asked evenly.
    period_ = HWY_MAX(HWY_MIN(task.rows / kMostRows / 2 * 2, kLongestPeriod), 2);
    each_ = current.depth / period_;
  }

  Fetches advance() {
    const Index first = std::exchange(fetched_, HWY_MIN(fetched_ + each_, count_));
    return {b_, offsets_, first, fetched_, period_, task_.b_pitch == 1 ? next_.packed : nullptr};
  }

  void complete() const {
    if (task_.b_pitch == 1 && count_ != 0) {
      const Index done = HWY_MAX(fetched_ - kLag, 0);
      return copy_rows<kWidePanel>(b_, offsets_ + done, count_ - done,
                                   next_.packed + done * kWidePanel);
    }
    if (next_.depth != 0) pack(task_, next_);
  }

 private:
  static constexpr Index kLongestPeriod = 16;

  const Multiplication& task_;
  const Panel& next_;
  const float* b_;
  std::int32_t along_[kMostDepth];
  const std::int32_t* offsets_ = along_;
  Index count_ = 0;
  Index period_ = 0;
  Index each_ = 0;
  Index fetched_ = 0;
};

template <Index kWidth>
void multiply_panel(const Multiplication& task, const Panel& panel, Packer& packer) {
  constexpr decltype(&multiply_block<kWidth, 1>) kBlocks[kMostRows]{
      multiply_block<kWidth, 1>, multiply_block<kWidth, 2>, multiply_block<kWidth, 3>,
      multiply_block<kWidth, 4>, multiply_block<kWidth, 5>, multiply_block<kWidth, 6>};
  for (Index row = 0; row < task.rows;) {
    const Index rows = rows_in_block(task.rows - row, kMostRows);
    const Fetches fetches = packer.advance();
    make_block<kWidth>(task, row, panel.column, rows, panel.first == 0,
                       panel.first + panel.depth == task.depth,
                       [&](const Block& block) { kBlocks[rows - 1](task, panel, block, fetches); });
    row += rows;
  }
}

}  // namespace

void transpose(const float* from, Index from_pitch, float* to, Index to_pitch, Index rows,
               Index columns) {
  transpose_tile(from, from_pitch, to, to_pitch, rows, columns);
}

void multiply(const Multiplication& task) {
  const Index streamed = stream(task);
  if (streamed != 0 && task.finishing != nullptr)
    finish(*task.finishing, task.epilogue.part(0, 0, task.rows, streamed, task.sums, task.pitch));
  if (streamed == task.columns) return;
  alignas(64) float packed[2][kMostDepth * kWidePanel];
  const Index chunks =
      HWY_MAX(divide_up(task.depth, task.integer ? kMostIntegerDepth : kMostDepth), 1);
  const Index depth = round_up(divide_up(task.depth, chunks), kBlock);
  const auto panel_at = [&](Index first, float* room) {
    const Index count = HWY_MIN(depth, task.depth - first);
    return Panel{first, count, streamed,
                 task.b_pitch != 1 && are_consecutive(task.b_taps + first, count), room};
  };
  Panel next = panel_at(0, packed[0]);
  pack(task, next);
  do {
    const Panel panel = next;
    next.packed = packed[panel.packed == packed[0] ? 1 : 0];
    next.column += kWidePanel;
    if (next.column >= task.columns) next = panel_at(panel.first + panel.depth, next.packed);
    Packer packer(task, panel, next);
    if (panel.is_wide(task)) {
      multiply_panel<kWidePanel>(task, panel, packer);
    } else {
      multiply_panel<kPanel>(task, panel, packer);
    }
    packer.complete();
  } while (next.depth != 0 || next.column != streamed);
}

}  // namespace caper::tensor::core::CAPER_ISA
