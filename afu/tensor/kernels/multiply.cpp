// Every sum is one chain of fused multiply-adds in the order of depth, as in the systolic array.
#include "afu/tensor/kernels/table.hpp"
#include "afu/tensor/kernels/transpose.hpp"

namespace caper::tensor::core::CAPER_ISA {
namespace {

/// So many int8 products add up to less than 2^24.
constexpr Index kMostIntegerDepth = 256;
/// A narrow panel of this depth stays in the first cache. A wide one is read from the second
/// anyway, so it is deeper, and its sums are loaded and stored less often.
constexpr Index kMostDepth = kWidePanel == kPanel ? 256 : 512;
static_assert(kWidestPanel % kPanel == 0 && kWidePanel <= 2 * kPanel);

struct DepthChunk {
  Index first;
  Index depth;
  bool contiguous;  ///< Whether b's taps are.
};

template <Index kWidth>
void pack(const Multiplication& task, const DepthChunk& chunk, Index column, float* panel) {
  const float* b = task.b + column * task.b_pitch;
  const std::int32_t* taps = task.b_taps + chunk.first;
  const Index width = HWY_MIN(kWidth, task.columns - column);
  if (task.b_pitch == 1 && width == kWidth) {
    for (Index k = 0; k < chunk.depth; ++k) {
      const float* const row = b + taps[k];
      for (Index j = 0; j < kWidth; j += kLanes) store(load(row + j), panel + k * kWidth + j);
    }
    return;
  }
  if (width < kWidth)
    __builtin_memset(panel, 0, sizeof(float) * kWidth * static_cast<std::size_t>(chunk.depth));
  if (chunk.contiguous) {
    if (chunk.depth > 0)
      transpose_tile(b + taps[0], task.b_pitch, panel, kWidth, width, chunk.depth);
    return;
  }
  for (Index k = 0; k < chunk.depth; ++k) {
    for (Index j = 0; j < width; ++j) panel[k * kWidth + j] = b[j * task.b_pitch + taps[k]];
  }
}

template <Index kWidth, Index kRows>
HWY_NOINLINE void multiply_block(const Multiplication& task, const DepthChunk& chunk,
                                 const float* panel, Index row, Index column) {
  constexpr Index kVectors = kWidth / kLanes;
  const Index pitch = task.pitch;
  float* const first = task.sums + row * pitch + column;
  const auto place = [=](Index n) { return first + n / kVectors * pitch + n % kVectors * kLanes; };
  const bool fresh = task.fresh && chunk.first == 0;
  const bool integer = task.integer;
  const float* a[kRows];
  for (Index i = 0; i < kRows; ++i) a[i] = task.a + task.a_rows[row + i];
  Floats sums[kRows * kVectors];
#pragma GCC unroll 24
  for (Index n = 0; n < kRows * kVectors; ++n) {
    sums[n] = fresh || integer ? all(0) : load(place(n));
    if (n % kVectors * kLanes % kFloatsInLine == 0) __builtin_prefetch(place(n) + kRows * pitch);
  }
  const std::int32_t* const end = task.a_taps + chunk.first + chunk.depth;
#pragma GCC unroll 4
  for (const std::int32_t* tap = task.a_taps + chunk.first; tap != end; ++tap, panel += kWidth) {
    Floats weights[kVectors];
#pragma GCC unroll 4
    for (Index j = 0; j < kVectors; ++j) weights[j] = load(panel + j * kLanes);
#pragma GCC unroll 24
    for (Index n = 0; n < kRows * kVectors; ++n)
      sums[n] = fused(all(a[n / kVectors][*tap]), weights[n % kVectors], sums[n]);
  }
  const auto total = [=](Floats sum, const float* before) {
    if (!integer) return sum;
    return from_bits(
        hn::Add(hn::ConvertTo(kInts, sum), fresh ? all_ints(0) : bits_of(load(before))));
  };
#pragma GCC unroll 24
  for (Index n = 0; n < kRows * kVectors; ++n) store(total(sums[n], place(n)), place(n));
}

/// Prefetches the next panel a few lines at a time, between the row blocks of this one. It does
/// nothing if there is only one block.
class Prefetcher {
 public:
  Prefetcher(const Multiplication& task, const DepthChunk& chunk, Index column)
      : b_(task.b + column * task.b_pitch),
        taps_(task.b_taps + chunk.first),
        pitch_(task.b_pitch),
        along_(divide_up(chunk.depth, kFloatsInLine) + 1),
        lines_(chunk.depth <= 0 || task.rows <= kMostRows ? 0
               : pitch_ == 1                              ? chunk.depth
               : chunk.contiguous                         ? kWidePanel * along_
                                                          : 0),
        each_(divide_up(lines_, divide_up(task.rows, kMostRows))) {}

  HWY_INLINE void advance() {
    for (const Index end = HWY_MIN(next_ + each_, lines_); next_ < end; ++next_) {
      if (pitch_ != 1) {
        fetch(b_ + taps_[0] + next_ % kWidePanel * pitch_ + next_ / kWidePanel * kFloatsInLine);
        continue;
      }
      for (Index j = 0; j < kWidePanel; j += kFloatsInLine)
        fetch(b_ + taps_[next_] + kWidePanel - 1 - j);
    }
  }

 private:
  static HWY_INLINE void fetch(const float* at) { __builtin_prefetch(at, 0, 2); }

  const float* b_;
  const std::int32_t* taps_;
  Index pitch_;
  Index along_;
  Index lines_;
  Index each_;
  Index next_ = 0;
};

template <Index kWidth>
void multiply_panel(const Multiplication& task, const DepthChunk& chunk, float* panel, Index column,
                    Prefetcher ahead) {
  constexpr decltype(&multiply_block<kWidth, 1>) kBlocks[kMostRows]{
      multiply_block<kWidth, 1>, multiply_block<kWidth, 2>, multiply_block<kWidth, 3>,
      multiply_block<kWidth, 4>, multiply_block<kWidth, 5>, multiply_block<kWidth, 6>};
  pack<kWidth>(task, chunk, column, panel);
  for (Index row = 0; row < task.rows;) {
    // A block of under four rows would wait on its own sums, so the last ones share the shortfall.
    const Index left = task.rows - row;
    const Index rows =
        left > 3 * kMostRows ? kMostRows : divide_up(left, divide_up(left, kMostRows));
    ahead.advance();
    kBlocks[rows - 1](task, chunk, panel, row, column);
    row += rows;
  }
}

HWY_INLINE Floats compared(Comparison comparison, Floats x, Floats y) {
  const auto either = [&](auto mask) { return hn::IfThenElseZero(mask, all(1)); };
  switch (comparison) {
    case Comparison::Greater:
      return either(hn::Gt(x, y));
    case Comparison::GreaterEqual:
      return either(hn::Ge(x, y));
    case Comparison::Equal:
      return either(hn::Eq(x, y));
    case Comparison::NotEqual:
      return either(hn::Not(hn::Eq(x, y)));
    case Comparison::LessEqual:
      return either(hn::Le(x, y));
    default:
      return either(hn::Lt(x, y));
  }
}

template <typename Formula>
HWY_INLINE void finish_rows(const Epilogue task, Floats no_bias, Formula formula) {
  for (Index i = 0; i < task.rows; ++i) {
    const auto result = [&](Index j) {
      return formula(load(task.sums + i * task.pitch + j),
                     task.bias != nullptr ? load(task.bias + i * task.bias_pitch + j) : no_bias);
    };
    float* const out = task.out + i * task.out_pitch;
    Index j = 0;
    for (; j + kLanes <= task.columns; j += kLanes) store(result(j), out + j);
    if (j == task.columns) continue;
    float tail[kLanes];
    store(result(j), tail);
    __builtin_memcpy(out + j, tail, sizeof(float) * static_cast<std::size_t>(task.columns - j));
  }
}

}  // namespace

void transpose(const float* from, Index from_pitch, float* to, Index to_pitch, Index rows,
               Index columns) {
  transpose_tile(from, from_pitch, to, to_pitch, rows, columns);
}

void multiply(const Multiplication& task) {
  const Index streamed = stream(task);
  if (streamed == task.columns) return;
  alignas(64) float panel[kMostDepth * kWidePanel];
  const Index chunks =
      HWY_MAX(divide_up(task.depth, task.integer ? kMostIntegerDepth : kMostDepth), 1);
  const Index depth = round_up(divide_up(task.depth, chunks), kBlock);
  const auto chunk_at = [&](Index first) {
    const Index count = HWY_MAX(HWY_MIN(depth, task.depth - first), 0);
    return DepthChunk{first, count,
                      task.b_pitch != 1 && are_consecutive(task.b_taps + first, count)};
  };
  DepthChunk next = chunk_at(0);
  for (Index number = 0; number < chunks; ++number) {
    const DepthChunk chunk = next;
    next = chunk_at(chunk.first + chunk.depth);
    for (Index column = streamed; column < task.columns; column += kWidePanel) {
      const bool last = column + kWidePanel >= task.columns;
      const Prefetcher ahead(task, last ? next : chunk, last ? streamed : column + kWidePanel);
      if (task.columns - column > kPanel) {
        multiply_panel<kWidePanel>(task, chunk, panel, column, ahead);
      } else {
        multiply_panel<kPanel>(task, chunk, panel, column, ahead);
      }
    }
  }
}

void finish(const Operation& operation, const Epilogue& task) {
  const bool relu = (operation.flags & kRelu) != 0;
  if (operation.tensors[0].type == DataType::Int32) {
    return finish_rows(task, all(0), [relu](Floats sum, Floats bias) {
      const Ints total = hn::Add(bits_of(sum), bits_of(bias));
      return from_bits(relu ? hn::Max(total, all_ints(0)) : total);
    });
  }
  const Floats scale = all(operation.alpha);
  const Floats clip = all(operation.clip);
  const auto activated = [=](Floats x) { return relu ? rectified(x, clip) : canonical(x); };
  if (task.bias != nullptr && operation.tensors[3].type == DataType::Int32) {
    return finish_rows(task, all(0), [=](Floats sum, Floats bias) {
      return activated(
          hn::Mul(hn::ConvertTo(kFloats, hn::Add(bits_of(sum), bits_of(bias))), scale));
    });
  }
  const auto comparison = Comparison{operation.mode};
  finish_rows(task, all(-0.0F), [=, integer = task.integer](Floats sum, Floats bias) {
    if (integer) sum = hn::ConvertTo(kFloats, bits_of(sum));
    return activated(comparison == Comparison::None
                         ? fused(sum, scale, bias)
                         : compared(comparison, hn::Mul(sum, scale), bias));
  });
}

}  // namespace caper::tensor::core::CAPER_ISA
