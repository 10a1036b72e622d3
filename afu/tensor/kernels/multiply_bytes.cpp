// Products of bytes, four depths at a time. Integer sums are exact, so their order is free.
#include <utility>

#include "afu/tensor/kernels/block.hpp"
#include "afu/tensor/kernels/bytes.hpp"

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
namespace caper::tensor::core::CAPER_ISA {
namespace {

/// AVX2 has the registers for only half of them, in fewer rows.
constexpr Index kVectorsAtOnce = kLanes == 16 ? 4 : 2;
constexpr Index kByteRows = kLanes == 16 ? kMostRows : 4;
constexpr Index kMostQuads = 384;

/// Some of b's columns, as signed bytes with four depths in each lane.
struct BytePanel {
  alignas(64) std::int32_t quads[kMostQuads][kColumns];
  alignas(
      64) std::int32_t starts[kColumns];  ///< What a's zero point takes from each column's sums.
  alignas(64) std::int32_t zeros[kColumns];
  bool has_zeros;
  Index first;
  Index depth;
};

template <bool kVnni>
void pack_bytes(const ByteMultiplication& task, Index column, BytePanel& panel) {
  const Index width = HWY_MIN(kColumns, task.sums.columns - column);
  const Index pitch = task.b_pitch;
  const std::uint8_t* const b = task.b + panel.first * pitch + column;
  const SignedRows signed_row(task);
  Ints totals[kSumVectors]{all_ints(0), all_ints(0), all_ints(0), all_ints(0)};
  const auto put = [&](Index quad, auto row) __attribute__((always_inline)) {
    const auto r0 = row(4 * quad), r1 = row(4 * quad + 1), r2 = row(4 * quad + 2),
               r3 = row(4 * quad + 3);
    const auto put_one = [&](Index v, Ints weights) __attribute__((always_inline)) {
      hn::Store(weights, kInts, panel.quads[quad] + v * kLanes);
      totals[v] = add_products<kVnni>(totals[v], all_ints(0x0101'0101), weights);
    };
    interleave<0>(r0, r1, r2, r3, put_one);
    interleave<2>(r0, r1, r2, r3, put_one);
  };
  const Index depth = panel.depth;
  Index quad = 0;
  for (; width == kColumns && quad < depth / 4; ++quad) {
    put(quad, [&](Index k) {
      __builtin_prefetch(b + k * pitch + kColumns + 63, 0, 2);
      return signed_row(b + k * pitch);
    });
  }
  for (; 4 * quad < depth; ++quad) {
    put(quad, [&](Index k) {
      if (k >= depth) return hn::Zero(kAsBytes);
      std::uint8_t edge[kColumns]{};
      __builtin_memcpy(edge, b + k * pitch, static_cast<std::size_t>(width));
      return signed_row(edge);
    });
  }
  panel.has_zeros = false;
  for (Index v = 0; v < kSumVectors; ++v) {
    hn::Store(hn::Mul(totals[v], all_ints(-task.a_zero)), kInts, panel.starts + v * kLanes);
    const Ints zeros = zeros_at(task, column + v * kLanes);
    hn::Store(zeros, kInts, panel.zeros + v * kLanes);
    panel.has_zeros |= !hn::AllTrue(kInts, hn::Eq(zeros, all_ints(0)));
  }
}

/// Adds the products with the panel's vectors from `lane` on to the block's sums so far.
template <bool kVnni, Index kRows, Index kCount>
HWY_NOINLINE void byte_block(const ByteMultiplication& task, const BytePanel& panel, Index lane,
                             const Block block) {
  const std::uint8_t* a[kRows];
  for (Index i = 0; i < kRows; ++i) a[i] = task.a + (block.row + i) * task.a_pitch + panel.first;
  Raw sums[kRows * kCount];
#pragma GCC unroll 24
  for (Index n = 0; n < kRows * kCount; ++n)
    sums[n] =
        bits_of(load(block.before + n / kCount * block.before_pitch + n % kCount * kLanes)).raw;
  const std::int32_t* quad = panel.quads[0] + lane;
  const Index depth = panel.depth;
  Index k = 0;
  do {
    Ints weights[kCount];
#pragma GCC unroll 4
    for (Index j = 0; j < kCount; ++j) weights[j] = hn::Load(kInts, quad + j * kLanes);
#pragma GCC unroll 24
    for (Index n = 0; n < kRows * kCount; ++n) {
      std::int32_t four = 0;
      __builtin_memcpy(&four, a[n / kCount] + k, sizeof(four));
      sums[n] = add_products<kVnni>({sums[n]}, all_ints(four), weights[n % kCount]).raw;
    }
    quad += kColumns;
  } while ((k += 4) < depth);
#pragma GCC unroll 24
  for (Index n = 0; n < kRows * kCount; ++n)
    store(from_bits({sums[n]}), block.after + n / kCount * block.after_pitch + n % kCount * kLanes);
}

/// Has a block begin with what the zero points take from its sums.
template <bool kVnni>
HWY_INLINE Block less_zeros(const ByteMultiplication& task, const BytePanel& panel, Index lane,
                            Index rows, Index columns, Block block) {
  const float* const starts = reinterpret_cast<const float*>(panel.starts) + lane;
  if (block.before == nullptr && !panel.has_zeros)
    return {block.row, block.column, starts, 0, block.after, block.after_pitch};
  for (Index i = 0; i < rows; ++i) {
    const std::uint8_t* const a = task.a + (block.row + i) * task.a_pitch + panel.first;
    const Ints total = all_ints(panel.has_zeros ? total_of<kVnni>(a, panel.depth, task.a_zero) : 0);
    for (Index j = 0; j < columns; j += kLanes) {
      Ints sum = hn::Sub(bits_of(load(starts + j)),
                         hn::Mul(total, hn::Load(kInts, panel.zeros + lane + j)));
      if (block.before != nullptr)
        sum = hn::Add(sum, bits_of(load(block.before + i * block.before_pitch + j)));
      store(from_bits(sum), block.after + i * block.after_pitch + j);
    }
  }
  return {block.row, block.column, block.after, block.after_pitch, block.after, block.after_pitch};
}

template <bool kVnni, Index kCount, Index... kLess>
void byte_panel(const ByteMultiplication& task, const BytePanel& panel, Index column, Index lane,
                std::integer_sequence<Index, kLess...> /*rows*/) {
  constexpr decltype(&byte_block<kVnni, 1, kCount>) kBlocks[]{
      byte_block<kVnni, kLess + 1, kCount>...};
  const Multiplication& sums = task.sums;
  for (Index row = 0; row < sums.rows;) {
    const Index rows = rows_in_block(sums.rows - row, kByteRows);
    make_block<kCount * kLanes>(
        sums, row, column + lane, rows, panel.first == 0, panel.first + panel.depth == sums.depth,
        [&](const Block& block) {
          kBlocks[rows - 1](task, panel, lane,
                            less_zeros<kVnni>(task, panel, lane, rows, kCount * kLanes, block));
        });
    row += rows;
  }
}

template <bool kVnni>
void multiply_all(const ByteMultiplication& task, Index first_column) {
  constexpr auto kRows = std::make_integer_sequence<Index, kByteRows>();
  const Index columns = task.sums.columns;
  BytePanel panel;
  panel.first = 0;
  do {
    panel.depth = HWY_MIN(4 * kMostQuads, task.sums.depth - panel.first);
    for (Index column = first_column; column < columns; column += kColumns) {
      pack_bytes<kVnni>(task, column, panel);
      for (Index lane = 0; lane < kColumns && column + lane < columns;
           lane += kVectorsAtOnce * kLanes) {
        columns - column - lane > kPanel
            ? byte_panel<kVnni, kVectorsAtOnce>(task, panel, column, lane, kRows)
            : byte_panel<kVnni, 2>(task, panel, column, lane, kRows);
      }
    }
    panel.first += panel.depth;
  } while (panel.first < task.sums.depth);
}

}  // namespace

void multiply_bytes(const ByteMultiplication& task) {
  const Index streamed = stream_bytes(task);
  if (has_vnni()) return multiply_all<kMayHaveVnni>(task, streamed);
  multiply_all<false>(task, streamed);
}

}  // namespace caper::tensor::core::CAPER_ISA
#endif
