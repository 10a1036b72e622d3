// Products of bytes, four depths at a time. Integer sums are exact, so their order is free.
#include <utility>

#include "afu/tensor/kernels/block.hpp"

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
namespace caper::tensor::core::CAPER_ISA {
namespace {

constexpr hn::Repartition<std::uint8_t, decltype(kInts)> kAsBytes;
constexpr hn::Repartition<std::int16_t, decltype(kInts)> kAsHalves;
/// A vector of b's bytes makes this many vectors of sums.
constexpr Index kSumVectors = 4;
constexpr Index kColumns = kSumVectors * kLanes;
/// AVX2 has the registers for only half of them, in fewer rows.
constexpr Index kVectorsAtOnce = kLanes == 16 ? 4 : 2;
constexpr Index kByteRows = kLanes == 16 ? kMostRows : 4;
constexpr Index kMostQuads = 384;

/// GCC keeps an array of these in registers, but not one of Highway's vectors.
using Raw = decltype(Ints::raw);

/// Adds to each lane the four products of a's unsigned bytes and b's signed ones.
template <bool kVnni>
HWY_INLINE Ints add_products(Ints sum, Ints a, Ints b) {
  if constexpr (kVnni) {
    // Only this instruction is beyond the set that the file is compiled for.
    Raw total = sum.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(a.raw), "v"(b.raw));
    return {total};
  }
  const auto x = hn::BitCast(kAsHalves, a), y = hn::BitCast(kAsHalves, b);
  const auto low = hn::Set(kAsHalves, 0xFF);
  const auto pairs = [](auto left, auto right) -> Ints {
#if HWY_TARGET == HWY_AVX2
    return {_mm256_madd_epi16(left.raw, right.raw)};
#else
    return {_mm512_madd_epi16(left.raw, right.raw)};
#endif
  };
  return hn::Add(sum, hn::Add(pairs(hn::And(x, low), hn::ShiftRight<8>(hn::ShiftLeft<8>(y))),
                              pairs(hn::And(hn::ShiftRight<8>(x), low), hn::ShiftRight<8>(y))));
}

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
  // Interleaving works within 16 bytes, so this first deals each vector's columns out to those.
  const Ints lane = hn::Iota(kInts, 0);
  const auto dealt = hn::IndicesFromVec(
      kInts,
      hn::Add(hn::Mul(hn::And(lane, all_ints(3)), all_ints(kLanes / 4)), hn::ShiftRight<2>(lane)));
  const auto sign = hn::Set(kAsBytes, task.b_is_signed ? 0 : 0x80);
  const Index pitch = task.b_pitch;
  const std::uint8_t* const b = task.b + panel.first * pitch + column;
  const auto signed_row = [&](const std::uint8_t* from) {
    const auto bytes = hn::Xor(hn::LoadU(kAsBytes, from), sign);
    return hn::BitCast(kAsBytes, hn::TableLookupLanes(hn::BitCast(kInts, bytes), dealt));
  };
  Ints totals[kSumVectors]{all_ints(0), all_ints(0), all_ints(0), all_ints(0)};
  const auto put = [&](Index quad, auto row) __attribute__((always_inline)) {
    const auto r0 = row(4 * quad), r1 = row(4 * quad + 1), r2 = row(4 * quad + 2),
               r3 = row(4 * quad + 3);
    const auto put_two = [&](Index v, auto upper_rows,
                             auto lower_rows) __attribute__((always_inline)) {
      const auto x = hn::BitCast(kAsHalves, upper_rows), y = hn::BitCast(kAsHalves, lower_rows);
      const Ints both[]{hn::BitCast(kInts, hn::InterleaveLower(kAsHalves, x, y)),
                        hn::BitCast(kInts, hn::InterleaveUpper(kAsHalves, x, y))};
#pragma GCC unroll 2
      for (Index half = 0; half < 2; ++half) {
        hn::Store(both[half], kInts, panel.quads[quad] + (v + half) * kLanes);
        totals[v + half] = add_products<kVnni>(totals[v + half], all_ints(0x0101'0101), both[half]);
      }
    };
    put_two(0, hn::InterleaveLower(kAsBytes, r0, r1), hn::InterleaveLower(kAsBytes, r2, r3));
    put_two(2, hn::InterleaveUpper(kAsBytes, r0, r1), hn::InterleaveUpper(kAsBytes, r2, r3));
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
    const Ints zeros = hn::Sub(hn::ConvertTo(kInts, load(task.b_zeros + column + v * kLanes)),
                               all_ints(task.b_is_signed ? 0 : 128));
    hn::Store(zeros, kInts, panel.zeros + v * kLanes);
    panel.has_zeros |= !hn::AllTrue(kInts, hn::Eq(zeros, all_ints(0)));
  }
}

/// Of a row's bytes, less their zero point.
template <bool kVnni>
std::int32_t total_of(const std::uint8_t* row, Index depth, std::int32_t zero) {
  Ints sums = all_ints(0);
  Index k = 0;
  for (; k + kColumns <= depth; k += kColumns)
    sums = add_products<kVnni>(sums, hn::BitCast(kInts, hn::LoadU(kAsBytes, row + k)),
                               all_ints(0x0101'0101));
  std::int32_t total = hn::GetLane(hn::SumOfLanes(kInts, sums));
  for (; k < depth; ++k) total += row[k];
  return total - zero * static_cast<std::int32_t>(depth);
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
void multiply_all(const ByteMultiplication& task) {
  constexpr auto kRows = std::make_integer_sequence<Index, kByteRows>();
  const Index columns = task.sums.columns;
  BytePanel panel;
  panel.first = 0;
  do {
    panel.depth = HWY_MIN(4 * kMostQuads, task.sums.depth - panel.first);
    for (Index column = 0; column < columns; column += kColumns) {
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
  if (__builtin_cpu_supports("avx512vnni")) return multiply_all < kLanes == 16 > (task);
  multiply_all<false>(task);
}

}  // namespace caper::tensor::core::CAPER_ISA
#endif
