#include <caper/allocate.h>

#include <ranges>

#include "tests/host/api/libcxl/cards.hpp"

namespace caper::test {
namespace {

// The registers of chain.sv, as words.
constexpr std::size_t kTargetWord = 0x10 / 4, kValueWord = 0x1c / 4, kReadsWord = 0x28 / 4;

TEST(CaperAllocate, GivesALibcxlProgramMemoryWithinReach) {
  Afu afu(Card::Chain);
  ASSERT_EQ(cxl_mmio_map(afu, CXL_MMIO_HOST_ENDIAN), 0);
  auto* word = static_cast<std::uint32_t*>(caper_allocate(afu, 4));
  EXPECT_EQ(caper_reaches(afu, word, 4), 1);
  EXPECT_EQ(caper_reaches(afu, &afu, 4), 0);
  afu.write(4 * kTargetWord, address_of(word));
  afu.write(4 * kValueWord, 77);
  ASSERT_EQ(cxl_mmio_write32(afu, 0, 1), 0);
  EXPECT_TRUE(eventually([&] { return std::atomic_ref(*word).load() == 77; }));
  EXPECT_NULL(caper_allocate(afu, std::size_t{1} << 32), ENOMEM);
  EXPECT_EQ(caper_free(word), 0);
  EXPECT_FAILS(caper_free(word), EINVAL);
}

#ifdef __x86_64__

template <typename Word>
volatile Word* pointer_to(cxl_afu_h* afu) {
  void* pointer = nullptr;
  EXPECT_EQ(cxl_mmio_ptr(afu, &pointer), 0);
  return static_cast<volatile Word*>(pointer);
}

TEST(MmioPointer, HasCapisByteOrder) {
  Afu afu(Card::Probe);
  pointer_to<std::uint64_t>(afu)[PROBE_SCRATCH] = 0x0102030405060708;
  EXPECT_EQ(afu.read(PROBE_SCRATCH), 0x0807060504030201U);
  EXPECT_EQ(pointer_to<std::uint64_t>(afu)[0], 0x0102030405060708U);
  EXPECT_EQ(pointer_to<std::uint32_t>(afu)[1], 0x01020304U);
  EXPECT_EQ(pointer_to<std::uint16_t>(afu)[1], 0x0506U);
  EXPECT_EQ(pointer_to<std::uint8_t>(afu)[5], 0x03U);
}

TEST(MmioPointer, ServesEachFormOfInstructionWithOneRead) {
  Afu afu(Card::Chain);
  volatile std::uint32_t* words = pointer_to<std::uint32_t>(afu);
  volatile std::uint32_t& value = words[kValueWord];
  volatile std::uint32_t& reads = words[kReadsWord];
  bool equal = false;
  asm volatile("movl $0x12340000, %0; orl $0x5678, %0; andl $-9, %0" : "+m"(value)::"cc");
  EXPECT_EQ(value, 0x12345670U);
  asm volatile("cmpl $1, %1" : "=@ccz"(equal) : "m"(reads));
  EXPECT_TRUE(equal);
  asm volatile("testb $1, %1" : "=@ccz"(equal) : "m"(reads));
  EXPECT_TRUE(equal);

  // The address's own register is the destination, and needs a REX prefix and an index.
  auto result = reinterpret_cast<std::uintptr_t>(words);
  asm volatile("mov %0, %%r12; movzwl 8(%%r12,%1,4), %%r12d; mov %%r12, %0"
               : "+r"(result)
               : "r"(kReadsWord - 2)
               : "r12");
  EXPECT_EQ(result, 3U);
  std::uint32_t word = 0;
  asm volatile("movbe %1, %0" : "=r"(word) : "m"(reads));
  EXPECT_EQ(word, 4U << 24);
  asm volatile("movd %1, %%xmm9; movss %%xmm9, %0" : "=m"(value) : "m"(reads) : "xmm9");
  EXPECT_EQ(value, 5U);
  std::array<std::uint32_t, 4> four{};
  asm volatile("movdqu %1, %%xmm1; movdqu %%xmm1, %0" : "=m"(four) : "m"(value) : "xmm1");
  EXPECT_THAT(four, testing::ElementsAre(5, 0, 0, 6));
  EXPECT_EQ(reads, 7U);
}

TEST(MmioPointer, ThreadsEachMakeTheirOwnReads) {
  Afu afu(Card::Chain);
  volatile std::uint32_t* words = pointer_to<std::uint32_t>(afu);
  std::vector<std::uint32_t> seen(800);
  {
    std::vector<std::jthread> threads;
    for (std::size_t first = 0; first < seen.size(); first += 200) {
      threads.emplace_back([&, first] {
        for (std::size_t i = 0; i < 200; ++i) seen[first + i] = words[kReadsWord];
      });
    }
  }
  std::ranges::sort(seen);
  EXPECT_TRUE(std::ranges::equal(seen, std::views::iota(1U, 801U)));
}

TEST(MmioPointer, SaysWhyItCanNotServeAnAccess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Afu afu(Card::Chain);
  volatile std::uint8_t* bytes = pointer_to<std::uint8_t>(afu);
  EXPECT_DEATH(bytes[0x1c] = 1, "a 1-byte store at offset 0x1c");
  EXPECT_DEATH(asm volatile("lodsl" : "+S"(bytes)::"eax"), "lodsd .* not a plain load or store");
  ASSERT_EQ(cxl_mmio_unmap(afu), 0);
  EXPECT_DEATH(std::exit(bytes[0]), "have been unmapped");
}

#endif

}  // namespace
}  // namespace caper::test
