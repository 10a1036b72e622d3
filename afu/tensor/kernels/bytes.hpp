// What the products of bytes share. A lane holds four depths of one of b's columns.
#pragma once

#include "afu/tensor/kernels/table.hpp"

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
namespace caper::tensor::core::CAPER_ISA {

inline constexpr hn::Repartition<std::uint8_t, decltype(kInts)> kAsBytes;
inline constexpr hn::Repartition<std::int16_t, decltype(kInts)> kAsHalves;
/// A vector of b's bytes makes this many vectors of sums.
inline constexpr Index kSumVectors = 4;
inline constexpr Index kColumns = kSumVectors * kLanes;
using Bytes = hn::Vec<decltype(kAsBytes)>;

inline constexpr bool kMayHaveVnni = kLanes == 16;
HWY_INLINE bool has_vnni() { return __builtin_cpu_supports("avx512vnni") != 0; }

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

/// Of a row's bytes, less their zero point.
template <bool kVnni>
HWY_INLINE std::int32_t total_of(const std::uint8_t* row, Index depth, std::int32_t zero) {
  Ints sums = all_ints(0);
  Index k = 0;
  for (; k + kColumns <= depth; k += kColumns)
    sums = add_products<kVnni>(sums, hn::BitCast(kInts, hn::LoadU(kAsBytes, row + k)),
                               all_ints(0x0101'0101));
  std::int32_t total = hn::GetLane(hn::SumOfLanes(kInts, sums));
  for (; k < depth; ++k) total += row[k];
  return total - zero * static_cast<std::int32_t>(depth);
}

/// Loads a vector of b's bytes as signed ones, for interleave().
class SignedRows {
 public:
  HWY_INLINE explicit SignedRows(const ByteMultiplication& task)
      : sign_(hn::Set(kAsBytes, task.b_is_signed ? 0 : 0x80)) {}

  HWY_INLINE Bytes operator()(const std::uint8_t* from) const {
    // Interleaving works within 16 bytes, so this first deals each vector's columns out to those.
    const Ints lane = hn::Iota(kInts, 0);
    const auto dealt =
        hn::IndicesFromVec(kInts, hn::Add(hn::Mul(hn::And(lane, all_ints(3)), all_ints(kLanes / 4)),
                                          hn::ShiftRight<2>(lane)));
    const Bytes bytes = hn::Xor(hn::LoadU(kAsBytes, from), sign_);
    return hn::BitCast(kAsBytes, hn::TableLookupLanes(hn::BitCast(kInts, bytes), dealt));
  }

 private:
  Bytes sign_;
};

/// The zero points of those signed bytes, for a vector of columns.
HWY_INLINE Ints zeros_at(const ByteMultiplication& task, Index column) {
  return hn::Sub(hn::ConvertTo(kInts, load(task.b_zeros + column)),
                 all_ints(task.b_is_signed ? 0 : 128));
}

/// Gives `take` two of the vectors that four such rows make, from kFirst on, with their numbers.
template <Index kFirst, typename Take>
HWY_INLINE void interleave(Bytes r0, Bytes r1, Bytes r2, Bytes r3, Take take) {
  const auto pairs = [](Bytes upper, Bytes lower) {
    return hn::BitCast(kAsHalves, kFirst == 0 ? hn::InterleaveLower(kAsBytes, upper, lower)
                                              : hn::InterleaveUpper(kAsBytes, upper, lower));
  };
  const auto x = pairs(r0, r1), y = pairs(r2, r3);
  take(kFirst, hn::BitCast(kInts, hn::InterleaveLower(kAsHalves, x, y)));
  take(kFirst + 1, hn::BitCast(kInts, hn::InterleaveUpper(kAsHalves, x, y)));
}

/// Does the first columns of a product if it has few rows, and says how many.
Index stream_bytes(const ByteMultiplication& task);

}  // namespace caper::tensor::core::CAPER_ISA
#endif
