// Products of bytes with few rows, which read b as stream.cpp does: once, in order and unpacked.
#include <utility>

#include "afu/tensor/kernels/bytes.hpp"

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
namespace caper::tensor::core::CAPER_ISA {
namespace {

/// The sums of two vectors in each of so many rows fit the registers.
constexpr Index kMostSweptRows = kLanes == 16 ? 11 : 3;
constexpr Index kDeepestByteSweep = 128;

/// Some of b's rows, all the way across. It fetches those that follow in the order in which they
/// lie.
template <bool kVnni, Index kRows>
HWY_NOINLINE void sweep_bytes(const ByteMultiplication& task, Index columns, Index first,
                              Index depth) {
  // Here the activations need no register for each row.
  std::int32_t a[kRows][kDeepestByteSweep / 4];
  for (Index i = 0; i < kRows; ++i)
    __builtin_memcpy(a[i], task.a + i * task.a_pitch + first, static_cast<std::size_t>(depth));
  const SignedRows signed_row(task);
  const Ints a_zero =
      all_ints(static_cast<std::int32_t>(0x0101'0101U * static_cast<std::uint32_t>(task.a_zero)));
  const Index pitch = task.b_pitch, sums_pitch = task.sums.pitch;
  const std::uint8_t* next = task.b + (first + depth) * pitch;
  const std::uint8_t* end_of_next = next + columns;
  const auto sweep_half = [&]<Index kFirst>(Index column) __attribute__((always_inline)) {
    float* const kept = task.sums.sums + column + kFirst * kLanes;
    // The last two are what a's zero point takes from the others.
    Raw sums[2 * kRows + 2];
#pragma GCC unroll 24
    for (Index n = 0; n < 2 * kRows + 2; ++n)
      sums[n] =
          (n < 2 * kRows ? bits_of(load(kept + n / 2 * sums_pitch + n % 2 * kLanes)) : all_ints(0))
              .raw;
    const std::uint8_t* b = task.b + first * pitch + column;
    Index quad = 0;
    do {
      for (Index fetch = 0; fetch < 2; ++fetch) {
        __builtin_prefetch(next);
        next += kColumns;
        if (next == end_of_next) [[unlikely]] {
          end_of_next += pitch;
          next += pitch - columns;
        }
      }
      Ints weights[2];
      interleave<kFirst>(signed_row(b), signed_row(b + pitch), signed_row(b + 2 * pitch),
                         signed_row(b + 3 * pitch),
                         [&](Index v, Ints each) { weights[v % 2] = each; });
#pragma GCC unroll 24
      for (Index n = 0; n < 2 * kRows + 2; ++n)
        sums[n] = add_products<kVnni>({sums[n]}, n < 2 * kRows ? all_ints(a[n / 2][quad]) : a_zero,
                                      weights[n % 2])
                      .raw;
      b += 4 * pitch;
    } while (4 * ++quad < depth);
#pragma GCC unroll 24
    for (Index n = 0; n < 2 * kRows; ++n)
      store(from_bits(hn::Sub(Ints{sums[n]}, Ints{sums[2 * kRows + n % 2]})),
            kept + n / 2 * sums_pitch + n % 2 * kLanes);
  };
  for (Index column = 0; column < columns; column += kColumns) {
    sweep_half.template operator()<0>(column);
    sweep_half.template operator()<2>(column);
  }
}

template <bool kVnni, Index... kLess>
void sweep_all(const ByteMultiplication& task, Index columns,
               std::integer_sequence<Index, kLess...> /*rows*/) {
  constexpr decltype(&sweep_bytes<kVnni, 1>) kSweeps[]{sweep_bytes<kVnni, kLess + 1>...};
  const Multiplication& sums = task.sums;
  // The sums begin with what b's zero points take from them.
  for (Index i = 0; i < sums.rows; ++i) {
    const Ints total =
        all_ints(total_of<kVnni>(task.a + i * task.a_pitch, sums.depth, task.a_zero));
    float* const row = sums.sums + i * sums.pitch;
    for (Index j = 0; j < columns; j += kLanes) {
      const Ints before = sums.fresh ? all_ints(0) : bits_of(load(row + j));
      store(from_bits(hn::Sub(before, hn::Mul(total, zeros_at(task, j)))), row + j);
    }
  }
  // What a sweep fetches for the next should fit the first cache.
  const Index depth = HWY_MIN(round_up(divide_up(32768, columns), 16), kDeepestByteSweep);
  for (Index first = 0; first < sums.depth; first += depth)
    kSweeps[sums.rows - 1](task, columns, first, HWY_MIN(depth, sums.depth - first));
}

}  // namespace

Index stream_bytes(const ByteMultiplication& task) {
  constexpr auto kRows = std::make_integer_sequence<Index, kMostSweptRows>();
  const Multiplication& sums = task.sums;
  const Index columns = sums.columns / kColumns * kColumns;
  if (sums.rows == 0 || sums.rows > kMostSweptRows || sums.depth % 4 != 0 || columns == 0) return 0;
  has_vnni() ? sweep_all<kMayHaveVnni>(task, columns, kRows)
             : sweep_all<false>(task, columns, kRows);
  if (sums.finishing != nullptr)
    finish(*sums.finishing, sums.epilogue.part(0, 0, sums.rows, columns, sums.sums, sums.pitch));
  return columns;
}

}  // namespace caper::tensor::core::CAPER_ISA
#endif
