// A block of sums, as many as the registers hold, on its way from one depth to the next.
#pragma once

#include "afu/tensor/kernels/table.hpp"

namespace caper::tensor::core::CAPER_ISA {

struct Block {
  Index row;
  Index column;
  const float* before;  ///< The sums so far, or null.
  Index before_pitch;
  float* after;
  Index after_pitch;
};

/// Has `sum` make a block, and gives that to the epilogue if this is the last of the depth.
template <Index kWidth, typename Sum>
HWY_INLINE void make_block(const Multiplication& task, Index row, Index column, Index rows,
                           bool first, bool last, Sum sum) {
  float* const kept = task.sums + row * task.pitch + column;
  Block block{row, column, task.fresh && first ? nullptr : kept, task.pitch, kept, task.pitch};
  if (!last || task.finishing == nullptr) return sum(block);
  alignas(64) float sums[kMostRows * kWidth];
  block.after = sums;
  block.after_pitch = kWidth;
  const Epilogue epilogue =
      task.epilogue.part(row, column, rows, HWY_MIN(kWidth, task.columns - column), sums, kWidth);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < kWidth; j += kFloatsInLine)
      __builtin_prefetch(epilogue.out + i * epilogue.out_pitch + j, 1);
  }
  sum(block);
  finish(*task.finishing, epilogue);
}

}  // namespace caper::tensor::core::CAPER_ISA
