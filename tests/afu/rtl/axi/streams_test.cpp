#include "afu/abi/stream.h"
#include "tests/afu/rtl/axi/bench.hpp"

namespace caper::rtl::axi::test {
namespace {

constexpr Address kSource = FlatMemory::kBase;
constexpr Address kTarget = kSource + 0x20000;

/// A register slice from the stream that goes in to the one that comes out.
void loop_back(Pins& pins) {
  PortPins& in = pins.ports[kStreamIn];
  PortPins& out = pins.ports[kStreamOut];
  out.tvalid &= ~out.tready;
  if ((in.tvalid & in.tready) != 0) {
    std::tie(out.tvalid, out.tdata, out.tkeep, out.tlast, out.tuser) =
        std::tuple(1, in.tdata, in.tkeep, in.tlast, in.tuser);
  }
  in.tready = out.tvalid == 0;
}

void submit(Bench& bench, unsigned stream, Address address, std::uint64_t size_and_flags) {
  bench.write(CAPER_STREAM(stream) + CAPER_STREAM_ADDRESS, address);
  bench.write(CAPER_STREAM(stream) + CAPER_STREAM_SUBMIT, size_and_flags);
}

std::uint64_t await_result(Bench& bench, unsigned stream) {
  std::uint64_t result = 0;
  bench.run_until([&] {
    if (result == 0) result = bench.access({.offset = CAPER_STREAM(stream) + CAPER_STREAM_RESULT});
    return result != 0;
  });
  return result;
}

TEST(AxiStreams, PacketsOfAnySizeAndAlignmentComeBackWhole) {
  for (const unsigned bus_bytes : {4U, 128U}) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      SCOPED_TRACE(testing::Message() << bus_bytes << " bytes, seed " << seed);
      Bench bench(chaos(seed), bus_bytes);
      logic = loop_back;
      psl::Random random(seed);
      FlatMemory expected;
      std::vector<std::uint64_t> results;
      for (Address slot = 0; slot < 8 * 0x4000; slot += 0x4000) {
        const std::uint64_t size = slot == 0 ? 0 : random.below(slot == 0x4000 ? 3000 : 300);
        const Address from = kSource + slot + random.below(256);
        const Address to = kTarget + slot + random.below(256);
        std::copy_n(&expected.at(from), size, &expected.at(to));
        bench.write(CAPER_STREAM(0) + CAPER_STREAM_SIDEBAND, slot >> 14);
        submit(bench, 0, from, size | CAPER_STREAM_LAST);
        // A buffer that is too small leaves the rest to the next.
        const std::uint64_t part = size > 1 ? random.below(size) : 0;
        submit(bench, 1, to, part);
        submit(bench, 1, to + part, size - part + 1 + random.below(2));
        results.push_back(CAPER_STREAM_DONE | part);
        results.push_back(CAPER_STREAM_DONE | CAPER_STREAM_LAST | (size - part));
      }
      for (const std::uint64_t result : results) EXPECT_EQ(await_result(bench, 1), result);
      EXPECT_EQ(bench.access({.offset = CAPER_STREAM(1) + CAPER_STREAM_SIDEBAND}), 7U);
      EXPECT_TRUE(bench.memory.bytes == expected.bytes);
      EXPECT_EQ(bench.statistics.stream_bytes_in, bench.statistics.stream_bytes_out);
    }
  }
}

TEST(AxiStreams, ABadBufferIsReportedAndTheNextOneWorks) {
  Bench bench;
  logic = loop_back;
  submit(bench, 0, FlatMemory::kUnmapped, 100'000 | CAPER_STREAM_LAST);
  EXPECT_EQ(await_result(bench, 0), CAPER_STREAM_DONE | CAPER_STREAM_FAULT);
  for (const Address target : {FlatMemory::kReadOnly, kTarget}) {
    submit(bench, 0, kSource + 1, 1000 | CAPER_STREAM_LAST);
    submit(bench, 1, target, 2000);
    EXPECT_EQ(await_result(bench, 1), CAPER_STREAM_DONE | CAPER_STREAM_LAST | 1000 |
                                          (target == kTarget ? 0 : CAPER_STREAM_FAULT));
  }
  EXPECT_TRUE(std::equal(&bench.memory.at(kTarget), &bench.memory.at(kTarget + 1000),
                         &bench.memory.at(kSource + 1)));
}

}  // namespace
}  // namespace caper::rtl::axi::test
