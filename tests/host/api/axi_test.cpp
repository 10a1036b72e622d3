#include <numeric>

#include "tests/host/api/support.hpp"
#include "tests/support/eventually.hpp"

namespace caper::test {
namespace {

constexpr Register<std::uint32_t> kOverlaps{0x24}, kChainMode{0x2c};
constexpr Cycles kShortWait{2000};

Card scale_card(const CardOptions& options = {}) { return Card(TEST_AFUS "/scale.afu", options); }
Card chain_card(const CardOptions& options = {}) { return Card(TEST_AFUS "/chain.afu", options); }

template <typename Work>
std::string refusal_of(Work work) {
  return thrown_by<std::invalid_argument>(work).what();
}

TEST(AxiDesign, NamesItsPortsInterruptsAndArguments) {
  const Card card = scale_card();
  const AxiDesign& design = *card.axi();
  EXPECT_EQ(design.kernel, "scale");
  EXPECT_EQ(design.control, AxiDesign::Control::Handshake);
  EXPECT_EQ(design.port("s_axi_control").protocol, "AXI4-Lite");
  EXPECT_EQ(design.port("m_axi").clock, "ap_clk");
  EXPECT_EQ(design.argument("target").offset, 0x1cU);
  EXPECT_EQ(design.argument("target").port, "m_axi");
  EXPECT_EQ(design.interrupt("irq"), 1U);
  EXPECT_THAT(refusal_of([&] { return design.port("gmem"); }), HasSubstr("only m_axi, s_axi"));
  EXPECT_EQ(Card("walk").axi(), nullptr);
}

TEST(AxiDesign, HasWideRegistersAtAnyWordAndNoJobQueue) {
  Context afu = scale_card().attach();
  EXPECT_THAT(thrown_by<OpenError>([&] { Queue queue(afu); }).what(), HasSubstr("no job queue"));
  EXPECT_EQ(afu.read(Register<std::uint64_t>{0x10}), 0U);
  afu.write(Register<std::uint64_t>{0x1c}, 0x1122'3344'5566'7788);
  EXPECT_EQ(afu.read(Register<std::uint32_t>{0x20}), 0x1122'3344U);
  EXPECT_THROW(afu.write(Register<std::uint32_t>{0x1e}, 0), std::invalid_argument);
}

TEST(Allocate, GivesMemoryThatANarrowMasterReaches) {
  const Card card = chain_card();
  const HostBuffer buffer = card.allocate(5000);
  EXPECT_EQ(card.address_bits(), 32U);
  EXPECT_TRUE(card.reaches(buffer.data(), buffer.size()));
  EXPECT_FALSE(card.reaches(buffer.data(), std::size_t{1} << 32));
  EXPECT_FALSE(card.reaches(&buffer, 1));
  EXPECT_THAT(thrown_by<AllocationError>([&] { return card.allocate(5ULL << 30); }).what(),
              HasSubstr("32 address bits"));
}

TEST(Kernel, QueuedRunsGoOnWhileTheProgramWaitsForNone) {
  std::vector<std::int32_t> words(700, 1);
  Context afu = scale_card({.chaos_seed = 3}).attach();
  afu.start(words, words, words.size(), 3);
  afu.start(words, words, words.size(), -5);
  const KernelRun last = afu.start(words, words, words.size(), 7);
  EXPECT_TRUE(eventually([&] { return std::atomic_ref(words.back()).load() == -105; }));
  last.wait(kAmple);
  EXPECT_THAT(words, testing::Each(-105));
}

TEST(Kernel, AChainedRunStartsBeforeTheLastIsDone) {
  const Card card = chain_card();
  const HostBuffer buffer = card.allocate(12);
  const std::span words = buffer.as<std::uint32_t>();
  Context afu = card.attach();
  afu.write(kChainMode, 1);
  const KernelRun first = afu.start(words.data(), 10);
  afu.start(&words[1], 11);
  const KernelRun third = afu.start(&words[2], 12);
  EXPECT_THROW(first.wait(kShortWait), TimeoutError);
  EXPECT_EQ(afu.read(kOverlaps), 1U);
  afu.write(kChainMode, 0);
  third.wait(kAmple);
  EXPECT_TRUE(first.ready());
  EXPECT_THAT(words, testing::ElementsAre(10, 11, 12));
}

TEST(Kernel, RefusesArgumentsThatDoNotFit) {
  const Card card = chain_card();
  const HostBuffer low = card.allocate(4);
  std::uint32_t high = 0;
  Context afu = card.attach();
  EXPECT_THAT(refusal_of([&] { afu.start(low); }), HasSubstr("(target, value) takes 2"));
  EXPECT_THAT(refusal_of([&] { afu.start(&high, 1); }), HasSubstr("32 address bits"));
  EXPECT_THAT(refusal_of([&] { afu.start(low, 1LL << 32); }), HasSubstr("does not fit"));
  EXPECT_THAT(refusal_of([&] { afu.start(low, -(1LL << 31) - 1); }), HasSubstr("does not fit"));
  EXPECT_THAT(refusal_of([&] { afu.start(low, 1.5); }), HasSubstr("its value has 8"));
  EXPECT_THAT(refusal_of([&] { afu.start(low, &high); }), HasSubstr("not a pointer"));
  afu.start(low, 1.5F).wait(kAmple);
  EXPECT_EQ(low.as<float>()[0], 1.5F);
  EXPECT_THROW(Card("walk").attach().start(), OpenError);
}

TEST(Kernel, AFaultFailsItsRunAndNotTheNext) {
  std::vector<std::uint32_t> words(3000, 2);
  Context afu = scale_card().attach();
  const KernelRun bad = afu.start(0x1000, words, words.size(), 3);
  EXPECT_EQ(thrown_by<FaultError>([&] { bad.wait(kAmple); }).address(), 0x1000U);
  afu.start(words, words, words.size(), 4).wait(kAmple);
  EXPECT_THAT(words, testing::Each(8));
}

TEST(Kernel, DetachingEndsTheRunsThatWait) {
  const Card card = chain_card();
  const HostBuffer word = card.allocate(4);
  Context afu = card.attach();
  afu.write(kChainMode, 1);
  for (int run = 0; run < 3; ++run) afu.start(word, 1);
  const KernelRun last = afu.start(word, 1);
  afu.detach();
  EXPECT_THROW(last.wait(), DetachedError);
}

TEST(Streams, OneThreadFeedsAndDrains) {
  std::vector<std::uint8_t> sent(1001);
  std::iota(sent.begin(), sent.end(), 0);
  std::vector<std::uint8_t> received(2000);
  Context afu = chain_card({.chaos_seed = 1}).attach();
  const StreamTransfer fed = afu.feed("s_axis", sent, {.user = 9});
  EXPECT_THROW(fed.wait(kShortWait), TimeoutError);
  const StreamTransfer head = afu.drain("m_axis", std::span(received).first(400));
  const StreamResult tail = afu.drain("m_axis", std::span(received).subspan(400)).wait(kAmple);
  EXPECT_EQ(std::tuple(tail.bytes, tail.signals.last, tail.signals.user), std::tuple(601, true, 9));
  EXPECT_FALSE(head.wait().signals.last);
  EXPECT_EQ(fed.wait().bytes, sent.size());
  for (std::uint8_t& byte : sent) byte = ~byte;
  sent.resize(received.size());
  EXPECT_EQ(received, sent);
}

TEST(Streams, ReportMisuseFaultsAndViolations) {
  std::array<std::uint32_t, 4> words{};
  Context afu = chain_card().attach();
  EXPECT_THAT(refusal_of([&] { afu.feed("m_axis", words); }), HasSubstr("not a stream into"));
  EXPECT_THAT(refusal_of([&] { afu.drain("m_axis", std::span(words).first(0)); }),
              HasSubstr("not 0"));
  const std::span unmapped(reinterpret_cast<const std::byte*>(0x1000), 4);
  EXPECT_THROW(afu.feed("s_axis", unmapped).wait(kAmple), FaultError);
  afu.write(Register<std::uint32_t>{0x1c}, 1);
  afu.write(Register<std::uint32_t>{0x00}, 1);
  EXPECT_THAT(thrown_by<FaultError>([&] { afu.drain("m_axis", words).wait(kAmple); }).what(),
              HasSubstr("m_axi's write"));
  afu = chain_card().attach();
  afu.write(kChainMode, 2);
  EXPECT_EQ(thrown_by<AfuError>([&] { afu.wait_interrupt(kAmple); }).code(), kViolationError);
  EXPECT_THROW(afu.drain("m_axis", words), AfuError);
}

}  // namespace
}  // namespace caper::test
