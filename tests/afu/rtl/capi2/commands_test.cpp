#include "tests/afu/rtl/capi2/bench.hpp"

namespace caper::rtl::capi2::test {
namespace {

using psl::Ordering;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Capi2Commands, PartialWritesZeroingAndInterruptsWork) {
  Bench bench;
  Bytes expected = bench.bytes_at(kBase, 256);
  std::fill_n(&expected[72], 8, std::byte{7});
  std::fill_n(&expected[128], 128, std::byte{0});
  for (const Command& command : {Command{kWriteNa, kBase + 72, 8, Bytes(128, std::byte{7})},
                                 {kZeroM, kBase + 128},
                                 {kAsbnot},
                                 {kIntreq, 2}}) {
    EXPECT_EQ(bench.run(command).response, kDone);
  }
  EXPECT_EQ(bench.bytes_at(kBase, 256), expected);
  EXPECT_THAT(bench.reports.interrupts, ElementsAre(2));
}

TEST(Capi2Commands, AFailureFlushesByItsOrderingModeUntilARestart) {
  const auto responses = [](Ordering ordering) {
    Bench bench;
    std::vector<const Command*> sent;
    for (Command command : {Command{kWriteNa, FlatMemory::kReadOnly},
                            {kXlatRead, FlatMemory::kReadOnly},
                            {kReadClNa, kBase},
                            {kRestart, FlatMemory::kReadOnly},
                            {kXlatRead, FlatMemory::kReadOnly}}) {
      command.ordering = ordering;
      sent.push_back(&bench.queue(command));
    }
    std::vector<unsigned> found(sent.size());
    std::ranges::transform(sent, found.begin(), [&](auto* each) { return bench.await(*each); });
    return found;
  };
  EXPECT_THAT(responses(Ordering::Strict), ElementsAre(kAerror, kFlushed, kFlushed, kDone, kDone));
  EXPECT_THAT(responses(Ordering::Page), ElementsAre(kAerror, kFlushed, kDone, kDone, kDone));
  EXPECT_EQ(responses(Ordering::Abort).front(), kFault);
}

TEST(Capi2Commands, AWriteJustBeforeTheJobsEndStillLands) {
  Bench bench;
  bench.queue(Command{kWriteNa, kBase, 128, Bytes(128)});
  bench.psl.run(1);
  bench.afu.ends_job = true;
  bench.run_until([&] { return bench.psl.state() == psl::JobState::Ended; });
  EXPECT_EQ(bench.bytes_at(kBase, 128), Bytes(128));
  EXPECT_THAT(bench.reports.violations, IsEmpty());
}

TEST(Capi2Commands, EachBrokenRuleIsNamedAndAnswered) {
  const auto expect = [](const char* rule, const Command& command, unsigned response = kFailed,
                         void (*meddle)(Pins&) = nullptr) {
    Bench bench;
    if (meddle != nullptr) bench.afu.meddle = meddle;
    EXPECT_EQ(bench.run(command).response, response) << rule;
    bench.psl.run(2);
    EXPECT_THAT(bench.reports.violations,
                ElementsAre(AllOf(testing::StartsWith("protocol violation at"), HasSubstr(rule))));
    EXPECT_TRUE(bench.memory.bytes == FlatMemory().bytes) << rule;
  };
  for (const std::uint16_t gone :
       std::array<std::uint16_t, 8>{0x0A6B, 0x0A67, 0x0D6B, 0x0D67, 0x016B, 0x017B, 0x0100, 0x1F04})
    expect("not a CAPI 2.0 command", {gone, kBase});
  expect("[misaligned]", {kCasE4, kBase + 8});
  expect("[misaligned]", {kZeroM, kBase + 8});
  expect("[bad-size]", {kWriteNa, kBase, 4095});
  expect("[bad-context]", {.opcode = kXlatRead, .address = kBase, .context = 3});
  const Command write{kWriteNa, kBase};
  expect("[bad-read-latency]", write, kFailed, [](Pins& pins) { pins.ah_brlat = 3; });
  expect("[data-parity]", write, kDerror, [](Pins& pins) { pins.ah_brpar ^= 1U; });
  expect("[data-parity]", {kWriteNa, kBase, 8}, kDerror,
         [](Pins& pins) { pins.ah_brpar ^= 0x8000U; });
  expect("[tag-parity]", {kXlatRead, kBase}, kFailed, [](Pins& pins) { pins.ah_ctagpar ^= 1U; });
  expect("[command-while-stopped]", write, kFailed, [](Pins& pins) { pins.ah_jrunning = 0; });
}

TEST(Capi2Commands, TagsAndCreditsAreChecked) {
  Bench bench;
  bench.afu.is_reckless = true;
  bench.queue(Command{kReadClNa, kBase});
  bench.queue(Command{kReadClNa, kBase}).tag = 0;
  for (int i = 0; i < 64; ++i) bench.queue(Command{kReadClNa, kBase});
  bench.psl.run(100);
  EXPECT_THAT(bench.reports.violations,
              ElementsAre(HasSubstr("[tag-reused]"), HasSubstr("[no-credit]")));
}

}  // namespace
}  // namespace caper::rtl::capi2::test
