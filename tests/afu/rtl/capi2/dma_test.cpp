#include "tests/afu/rtl/capi2/bench.hpp"

namespace caper::rtl::capi2::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Beat = std::array<unsigned, 4>;

/// Transfers to 24 pages at once, with commands among them.
void run_round(Bench& bench, psl::Random& random, Bytes& reference) {
  std::vector<std::pair<Address, Dma>> planned;
  for (Address page = 0; page < 24; ++page) {
    const bool writes = random.below(2) == 0;
    const auto size =
        static_cast<std::uint16_t>(random.below(4) == 0 ? 512 : 1 + random.below(512));
    const Address offset =
        page * 4096 + (random.below(4097 - size) & (page % 3 == 0 ? ~127U : ~0U));
    planned.emplace_back(offset,
                         Dma{writes ? kWrite : kRead,
                             bench.translate(writes ? kXlatWrite : kXlatRead, kBase + offset), size,
                             random_bytes(random, writes ? size : 0)});
  }
  std::vector<const Dma*> sent;
  for (const auto& [offset, dma] : planned) {
    sent.push_back(&bench.queue(dma));
    std::ranges::copy(dma.data, &reference[offset]);
  }
  for (Address line = kBase + 0x18000; line < kBase + 0x18200; line += 128) {
    const Bytes data = random_bytes(random, 128);
    EXPECT_EQ(bench.run({kWriteNa, line, 128, data}).response, kDone);
    EXPECT_EQ(bench.run({kReadClNa, line}).data, data);
    std::ranges::copy(data, &reference[line - kBase]);
  }
  for (std::size_t i = 0; i < sent.size(); ++i) {
    const Dma& dma = bench.await(*sent[i]);
    const std::byte* expected = &reference[planned[i].first];
    EXPECT_EQ(dma.sent, dma.type == kWrite ? 1 : 0);
    EXPECT_EQ(dma.received, Bytes(expected, expected + (dma.type == kRead ? dma.size : 0)));
  }
}

TEST(Capi2Dma, RandomTransfersMatchAReference) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    SCOPED_TRACE(seed);
    Bench bench(seed);
    bench.afu.latency = static_cast<std::uint8_t>(seed % 3);
    psl::Random random(seed);
    Bytes reference = bench.memory.bytes;
    for (int round = 0; round < 3; ++round) run_round(bench, random, reference);
    EXPECT_TRUE(bench.memory.bytes == reference);
    EXPECT_EQ(std::ranges::is_sorted(bench.afu.completed), seed == 0);
    EXPECT_THAT(bench.reports.violations, IsEmpty());
    EXPECT_THAT(bench.reports.faults, IsEmpty());
  }
}

TEST(Capi2Dma, ACompletionEndsAtALineOrHasTwoBeats) {
  Bench bench;
  const auto beats = [&](Address offset, std::uint16_t size) {
    return bench.await(bench.queue(Dma{kRead, bench.translate(kXlatRead, kBase + offset), size}))
        .beats;
  };
  EXPECT_THAT(beats(3, 5), ElementsAre(Beat{0, 5, 3, 5}));
  EXPECT_THAT(beats(0, 192), ElementsAre(Beat{0, 128, 0, 192}, Beat{0, 64, 0, 64}));
  EXPECT_THAT(beats(64, 512),
              ElementsAre(Beat{0, 64, 64, 512}, Beat{0, 256, 0, 448}, Beat{1, 256, 0, 448},
                          Beat{0, 128, 0, 192}, Beat{0, 64, 0, 64}));
}

TEST(Capi2Dma, PortOneIsServed) {
  Bench bench;
  const std::uint16_t itag = bench.translate(kXlatRead + 8, kBase + 70);
  Bytes received;
  bench.afu.meddle = [&, is_first = true](Pins& pins) mutable {
    pins.d1h_dvalid = std::exchange(is_first, false);
    pins.d1h_req_itag = itag;
    pins.d1h_dsize = 9;
    if (pins.hd1_cpl_valid != 0 && pins.hd1_cpl_laddr == 70)
      received = from_bus(pins.hd1_cpl_data, pins.hd1_cpl_size);
  };
  bench.run_until([&] { return received == bench.bytes_at(kBase + 70, 9); });
}

TEST(Capi2Dma, ABadAddressFailsWithOneFaultAndFlushesNoCommand) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    Bench bench(seed);
    const std::uint16_t itag = bench.translate(kXlatWrite, FlatMemory::kReadOnly);
    EXPECT_EQ(bench.await(bench.queue(Dma{kWrite, itag, 512, Bytes(512)})).sent, 2);
    EXPECT_THAT(bench.reports.faults, SizeIs(1));
    EXPECT_EQ(bench.run({kReadClNa, FlatMemory::kReadOnly}).response, kDone);

    const std::uint16_t stale = bench.translate(kXlatRead, kBase);
    bench.memory.hole = kBase;
    EXPECT_THAT(bench.await(bench.queue(Dma{kRead, stale, 64})).beats,
                ElementsAre(Beat{2, 64, 0, 64}));
    EXPECT_EQ(bench.run({kXlatRead, FlatMemory::kUnmapped}).response, kAerror);
    EXPECT_THAT(bench.reports.faults, SizeIs(3));
    EXPECT_THAT(bench.reports.violations, IsEmpty());
  }
}

TEST(Capi2Dma, AWriteDoesNotPassOneThatWaitsForTheOperatingSystem) {
  Bench bench;
  const Address flag = kBase + 0x20001;
  const std::uint16_t first = bench.translate(kXlatWrite, FlatMemory::kReadOnly);
  const std::uint16_t second = bench.translate(kXlatWrite, flag);
  bench.queue(Dma{kWrite, first, 1, Bytes(1)});
  bench.queue(Dma{kWrite, second, 1, Bytes(1)});
  bench.run_until([&] { return bench.memory.at(flag) == std::byte{0}; });
  EXPECT_THAT(bench.reports.faults, SizeIs(1));
}

TEST(Capi2Dma, ItagsRunOutAndComeBack) {
  Bench bench;
  std::uint16_t last = 0;
  for (int i = 0; i < 255; ++i) last = bench.translate(kXlatRead, kBase);
  EXPECT_EQ(bench.run({kXlatRead, kBase}).response, kNoItag);
  EXPECT_EQ(bench.run({kXlatReadTouch, kBase}).response, kDone);
  EXPECT_EQ(bench.run({kAbortWrite, last}).response, kNoItag);
  EXPECT_EQ(bench.run({kAbortRead, ~Address{0}}).response, kNoItag);
  EXPECT_EQ(bench.run({kAbortRead, last}).response, kDone);
  EXPECT_EQ(bench.translate(kXlatRead, kBase), last);
  bench.queue(Dma{kRead, last, 512});
  bench.psl.run(10);
  bench.start();
  EXPECT_EQ(bench.translate(kXlatRead, kBase), 1);
  EXPECT_THAT(bench.afu.completed, IsEmpty());
}

TEST(Capi2Dma, AnItagBelongsToItsContext) {
  Bench bench(1, true);
  FlatMemory other;
  for (const psl::Attachment& program : {psl::Attachment{.memory = &bench.memory},
                                         {.memory = &other, .wed = 77, .handle = 1, .space = 1}}) {
    bench.psl.add(program);
    bench.finish();
  }
  EXPECT_EQ(bench.run({.opcode = kReadPe, .context = 1}).data.at(123), std::byte{77});
  bench.await(bench.queue(Dma{kWrite, bench.translate(kXlatWrite, kBase + 5, 1), 1, Bytes(1)}));
  EXPECT_EQ(other.at(kBase + 5), std::byte{0});
  EXPECT_EQ(bench.memory.at(kBase + 5), std::byte{5});
  EXPECT_THAT(bench.reports.violations, IsEmpty());

  const std::uint16_t itag = bench.translate(kXlatRead, kBase, 1);
  bench.psl.terminate(1);
  bench.finish();
  bench.psl.remove(1);
  bench.finish();
  EXPECT_EQ(bench.await(bench.queue(Dma{kRead, itag, 1})).sent, 2);
}

TEST(Capi2Dma, EachBrokenRuleIsNamedAndChangesNoMemory) {
  struct Case {
    const char* rule;
    std::uint16_t translation;
    Address offset;
    Dma dma;
  };
  for (Case each : std::vector<Case>{
           {"[bad-itag]", kXlatRead, 0, {kWrite, 0, 200, Bytes(200)}},
           {"[bad-itag]", kXlatRead + 8, 0, {kRead, 0, 8}},
           {"[bad-dma-type]", kXlatWrite, 0, {5, 0, 8}},
           {"[bad-dma-size]", kXlatRead, 0, {kRead, 0, 0}},
           {"[bad-dma-size]", kXlatWrite, 0, {kWrite, 0, 513}},
           {"[crosses-4k]", kXlatWrite, 4000, {kWrite, 0, 300, Bytes(300)}},
           {"[stray-dma-beat]", kXlatWrite, 0, {kLaterBeat, 0, 8}},
           {"[bad-atomic]", kXlatWrite, 4, {kAtomic, 0, 8}},
           {"[bad-atomic]", kXlatWrite, 0, {kAtomic, 0, 2}},
           {"[bad-atomic]", kXlatWrite, 0, {.type = kAtomic, .size = 4, .operation = 0x28}},
           {"[bad-atomic]", kXlatWrite, 32, {.type = kAtomic, .size = 4, .operation = 0x1C}},
       }) {
    Bench bench;
    each.dma.itag = bench.translate(each.translation, kBase + each.offset);
    const Dma& dma = bench.queue(each.dma);
    bench.psl.run(500);
    EXPECT_THAT(bench.reports.violations, ElementsAre(HasSubstr(each.rule)));
    EXPECT_EQ(dma.sent, dma.type == kLaterBeat ? std::nullopt : std::optional(2U)) << each.rule;
    EXPECT_TRUE(bench.memory.bytes == FlatMemory().bytes) << each.rule;
  }
}

TEST(Capi2Dma, CreditsUtagsAndTheJobsEndAreChecked) {
  Bench bench;
  std::vector<std::uint16_t> itags(13);
  for (std::size_t i = 0; i < itags.size(); ++i)
    itags[i] = bench.translate(i < 9 ? kXlatWrite : kXlatRead, kBase + 128 * i);
  bench.afu.is_reckless = true;
  for (std::size_t i = 0; i < 9; ++i) bench.queue(Dma{kWrite, itags[i], 1, Bytes(1)});
  const std::uint16_t utag = bench.queue(Dma{kRead, itags[9], 1}).utag;
  bench.queue(Dma{kRead, itags[10], 1}).utag = utag;
  bench.psl.run(2000);
  bench.afu.ends_job = true;
  bench.psl.run(10);
  bench.queue(Dma{kRead, itags[11], 1});
  bench.psl.run(10);
  EXPECT_THAT(bench.reports.violations,
              ElementsAre(HasSubstr("[no-dma-credit]"), HasSubstr("[utag-reused]"),
                          HasSubstr("[dma-while-stopped]")));
}

}  // namespace
}  // namespace caper::rtl::capi2::test
