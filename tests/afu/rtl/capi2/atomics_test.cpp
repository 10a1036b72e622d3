#include <limits>

#include "tests/afu/rtl/capi2/bench.hpp"

namespace caper::rtl::capi2::test {
namespace {

using testing::IsEmpty;

constexpr std::array<std::uint8_t, 23> kOperations{0x00, 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07,
                                                   0x08, 0x10, 0x11, 0x18, 0x19, 0x1C, 0x20, 0x21,
                                                   0x22, 0x23, 0x24, 0x25, 0x26, 0x27, 0x38};

/// Returns what it fetches.
template <typename T>
T reference(unsigned operation, T* at, T first, T second) {
  using Signed = std::make_signed_t<T>;
  const auto less = [](T a, T b) { return static_cast<Signed>(a) < static_cast<Signed>(b); };
  const auto refused = static_cast<T>(std::numeric_limits<Signed>::min());
  const T old = *at;
  if (operation == 0x18) return old != at[1] ? (*at)++ : refused;
  if (operation == 0x19) return old == at[1] ? (*at)++ : refused;
  if (operation == 0x1C) return old != at[-1] ? (*at)-- : refused;
  if (operation == 0x38 && old == at[1]) at[0] = at[1] = first;
  if (operation == 0x08 || operation == (old == first ? 0x11 : 0x10)) *at = second;
  if (operation % 0x20 < 8) {
    *at = std::array<T, 8>{old + first,          old ^ first,
                           old | first,          old & first,
                           std::max(old, first), std::max(old, first, less),
                           std::min(old, first), std::min(old, first, less)}[operation % 0x20];
  }
  return old;
}

template <typename T>
void put(Bytes& bytes, std::size_t at, T value, bool little_endian = true) {
  std::memcpy(&bytes[at], &value, sizeof value);
  if (!little_endian) std::ranges::reverse(std::span(bytes).subspan(at, sizeof value));
}

template <typename T>
void check_atomic(Bench& bench, psl::Random& random, std::uint8_t operation) {
  // Few values, so that comparisons go both ways.
  const auto draw = [&] { return std::array<T, 3>{5, ~T{0}, T{0x9876'5432}}[random.below(3)]; };
  std::array<T, 32 / sizeof(T)> block{};
  std::ranges::generate(block, draw);
  const Address base = kBase + 32 * random.below(16);
  std::memcpy(&bench.memory.at(base), block.data(), 32);
  const std::size_t index = 1 + random.below(block.size() - 2);
  const std::size_t lane = index * sizeof(T) % 16;
  const T first = draw();
  const auto second = static_cast<T>(random.next());
  Dma dma{.type = kAtomic,
          .itag = bench.translate(kXlatWrite, base + index * sizeof(T)),
          .size = sizeof(T),
          .data = Bytes(16),
          .operation = operation,
          .little_endian = random.below(2) == 0};
  put(dma.data, lane, first, dma.little_endian);
  put(dma.data, lane ^ 8, second, dma.little_endian);
  const T fetched = reference(operation, &block[index], first, second);
  Bytes result(operation < 0x20 ? 16 : 0);
  for (std::size_t at = 0; at < result.size(); at += sizeof(T))
    put(result, at, fetched, dma.little_endian);
  EXPECT_EQ(bench.await(bench.queue(dma)).received, result) << int{operation};
  EXPECT_EQ(std::memcmp(&bench.memory.at(base), block.data(), 32), 0) << int{operation};
}

TEST(Capi2Atomics, EveryOperationMatchesAReference) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Bench bench(seed % 2 * seed);
    psl::Random random(seed);
    for (const std::uint8_t operation : kOperations) {
      check_atomic<std::uint32_t>(bench, random, operation);
      check_atomic<std::uint64_t>(bench, random, operation);
    }
    EXPECT_THAT(bench.reports.violations, IsEmpty());
  }
}

TEST(Capi2Atomics, NoAdditionIsLostToTheHostOrToAnother) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    Bench bench(seed);
    std::byte& counter = bench.memory.at(kBase);
    int host_additions = 0;
    bench.memory.before_swap = [&, calls = 0](Address /*address*/) mutable {
      if (++calls % 2 == 0) return;
      counter = static_cast<std::byte>(std::to_integer<int>(counter) + 1);
      ++host_additions;
    };
    std::vector<std::uint16_t> itags(20);
    for (std::uint16_t& itag : itags) itag = bench.translate(kXlatWrite, kBase);
    const Dma* last = nullptr;
    for (const std::uint16_t itag : itags)
      last = &bench.queue(Dma{kAtomic, itag, 4, {std::byte{1}}, 0, 0x20});
    bench.await(*last);
    EXPECT_GE(host_additions, 20);
    EXPECT_EQ(std::to_integer<int>(counter), 20 + host_additions);
  }
}

TEST(Capi2Atomics, CompareAndSwapAnswersWithTheComparison) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    Bench bench(seed);
    for (unsigned i = 0; i < 12; ++i) {
      const unsigned kind = i / 2;
      const bool is_equal = i % 2 == 0;
      const std::size_t size = kind < 3 ? 4 : 8;
      const Address address = kBase + Address{16} * i;
      Bytes expected = bench.bytes_at(address, 16);
      Bytes operands = expected;
      operands[is_equal ? size : size - 1] ^= std::byte{1};
      std::fill_n(&operands[8], 8, std::byte{0xAB});
      if (kind % 3 != (is_equal ? 1 : 0)) std::fill_n(expected.begin(), size, std::byte{0xAB});
      EXPECT_EQ(
          bench.run({static_cast<std::uint16_t>(kCasE4 + kind), address, 0, operands}).response,
          is_equal ? kEqual : kUnequal);
      EXPECT_EQ(bench.bytes_at(address, 16), expected) << i;
    }
    EXPECT_EQ(bench.run({kCasE4 + 2, FlatMemory::kReadOnly}).response, kAerror);
    EXPECT_THAT(bench.reports.violations, IsEmpty());
  }
}

}  // namespace
}  // namespace caper::rtl::capi2::test
