// The arithmetic on tiles. The other files here are compiled once for each instruction set, and all
// sets give the same bits.
#pragma once

#include <span>

#include "afu/tensor/isa/plan/view.hpp"

namespace caper::tensor::core {

/// map, row_pass and pool work in whole vectors, and so may pass the end of what is no multiple of
/// this. So may finish() in what it reads.
inline constexpr Index kWidestVector = 16;
/// A kernel may write columns of sums up to the next multiple of this.
inline constexpr Index kWidestPanel = 32;

/// sums[i][j] += a[a_rows[i] + a_taps[k]] * b[b_taps[k] + j * b_pitch], for each k in turn.
struct Multiplication {
  const float* a;
  const std::int32_t* a_rows;
  const std::int32_t* a_taps;
  const float* b;
  const std::int32_t* b_taps;
  Index b_pitch;
  float* sums;  ///< Whole panels of it are written.
  Index pitch;
  Index rows;
  Index depth;
  Index columns;
  bool fresh;    ///< The sums begin at 0.
  bool integer;  ///< The operands are whole numbers below 256, and the sums are int32.
};

/// A matrix product's vector stage. Int32 values lie in the floats' place.
struct Epilogue {
  const float* sums;
  Index pitch;
  const float* bias;  ///< Or null.
  Index bias_pitch;
  float* out;
  Index out_pitch;
  Index rows;
  Index columns;
  bool integer;
};

/// What is known of a row, between the pieces of one pass and between passes.
struct RowState {
  static constexpr Index kSums = 16;

  std::array<float, kSums> sums;
  float centre;  ///< Its extreme, sum or mean, or a distance.
  float factor;  ///< What scales it, or its variance.
  Index index;
};

struct RowPiece {
  const float* x;
  const float* second;  ///< The operation's other inputs, or null.
  const float* third;
  float* out;
  Index begin;
  Index count;
  Index length;  ///< Of the whole row.
};

/// One pixel's window, with the channels innermost.
struct Pooling {
  const float* first;
  Index rows;
  Index row_pitch;
  Index columns;
  Index column_pitch;
  Index channels;
  float divisor;
  float* out;
};

struct Kernels {
  const char* name;
  /// The rows and the columns that multiply() takes at a time.
  Index block;
  Index panel;
  /// From and to a tensor's type.
  void (*widen)(const std::byte* from, const View& format, float* to, Index count);
  void (*narrow)(const float* from, const View& format, std::byte* to, Index count);
  /// To the values that enter the array: rounded, or quantised and less the zero point.
  void (*round)(const float* from, const View& format, Precision precision, float* to, Index count);
  void (*transpose)(const float* from, Index from_pitch, float* to, Index to_pitch, Index rows,
                    Index columns);
  void (*multiply)(const Multiplication& task);
  void (*finish)(const Operation& operation, const Epilogue& task);
  /// `inputs` are by slot.
  void (*map)(const Operation& operation, const float* const* inputs, float* out, Index count);
  void (*row_pass)(const Operation& operation, int pass, const RowPiece& piece, RowState& state);
  void (*pool)(Feature kind, const Pooling& task);
};

/// Those that this processor can run, the fastest first.
std::span<const Kernels* const> usable_kernels();

}  // namespace caper::tensor::core
