// The arithmetic on tiles. The other files here are compiled once for each instruction set, and all
// sets give the same bits.
#pragma once

#include <span>

#include "afu/tensor/isa/plan/view.hpp"

namespace caper::tensor::core {

/// map, row_pass and the windows work in whole vectors, and so may pass the end of what is no
/// multiple of this. So may finish() in what it reads.
inline constexpr Index kWidestVector = 16;
/// A kernel may write columns of sums up to the next multiple of this.
inline constexpr Index kWidestPanel = 32;

/// A matrix product's vector stage. Int32 values lie in the floats' place.
struct Epilogue {
  /// Of the sums from that row and column on, which lie at `its_sums`.
  [[nodiscard]] Epilogue part(Index row, Index column, Index its_rows, Index its_columns,
                              const float* its_sums, Index its_pitch) const {
    return {its_sums,
            its_pitch,
            bias != nullptr ? bias + row * bias_pitch + column : nullptr,
            bias_pitch,
            out + row * out_pitch + column,
            out_pitch,
            its_rows,
            its_columns,
            integer,
            scales != nullptr ? scales + column : nullptr};
  }

  const float* sums;
  Index pitch;
  const float* bias;  ///< Or null.
  Index bias_pitch;
  float* out;
  Index out_pitch;
  Index rows;
  Index columns;
  bool integer;
  const float* scales = nullptr;  ///< By column, in place of the operation's one.
};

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
  /// If there is one, the sums go through its epilogue while they are in the cache, and are not
  /// kept.
  const Operation* finishing = nullptr;
  Epilogue epilogue{};
};

/// The same sums of (a[i][k] - a_zero) * (b[k][j] - b_zeros[j]), from bytes.
struct ByteMultiplication {
  const std::uint8_t* a;  ///< Up to 3 bytes are read beyond a row.
  Index a_pitch;
  std::int32_t a_zero;
  const std::uint8_t* b;
  Index b_pitch;  ///< From row to row.
  bool b_is_signed;
  const float* b_zeros;  ///< Whole numbers, up to a multiple of twice kWidestPanel.
  Multiplication sums;   ///< Its operands are not used, and its depth is not 0.
};

/// Attention's scores, which become the weights of its values.
struct Scores {
  float* values;  ///< A row has room for whole vectors.
  Index pitch;
  const float* mask;  ///< Or null.
  Index mask_pitch;
  Index rows;
  Index keys;
  Index seen;  ///< By the first row. Each later row sees one more, up to all.
  float scale;
  bool drops_nan;  ///< A row of NaN becomes zeros.
};

/// What is known of a row, between the pieces of one pass and between passes.
struct RowState {
  static constexpr Index kSums = 16;

  std::array<float, kSums> sums;
  float centre;  ///< Its extreme, sum or mean, or a distance, or its least element.
  float factor;  ///< What scales it, its variance, or its greatest element.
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

/// A row of a depthwise convolution's pixels, with the channels innermost. For each k in turn,
/// sums[x][c] += first[x * step + taps[k] + c] * weights[k * channels + c].
struct DepthwiseRow {
  const float* first;
  Index step;
  const std::int32_t* taps;
  Index tap_count;
  const float* weights;
  Index pixels;
  Index channels;
  float* sums;  ///< They begin at 0, and whole vectors are written.
  Index pitch;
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
  /// To uint8, with a scale that divides. It writes whole vectors.
  void (*quantise)(const float* from, float scale, float zero_point, std::uint8_t* to, Index count);
  void (*transpose)(const float* from, Index from_pitch, float* to, Index to_pitch, Index rows,
                    Index columns);
  void (*multiply)(const Multiplication& task);
  /// Null where multiplying bytes as floats is as quick.
  void (*multiply_bytes)(const ByteMultiplication& task);
  void (*finish)(const Operation& operation, const Epilogue& task);
  /// `inputs` are by slot.
  void (*map)(const Operation& operation, const float* const* inputs, float* out, Index count);
  void (*row_pass)(const Operation& operation, int pass, const RowPiece& piece, RowState& state);
  void (*weigh)(const Scores& task);
  void (*pool)(Feature kind, const Pooling& task);
  void (*convolve_depthwise)(const DepthwiseRow& task);
};

/// Those that this processor can run, the fastest first.
std::span<const Kernels* const> usable_kernels();

}  // namespace caper::tensor::core
