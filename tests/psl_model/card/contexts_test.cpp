#include "tests/psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A memory whose program may not answer.
struct UnresponsiveMemory final : AddressSpace {
  bool read(Address address, std::span<std::byte> into) override {
    return is_here() && flat.read(address, into);
  }
  bool write(Address address, std::span<const std::byte> from) override {
    return is_here() && flat.write(address, from);
  }
  bool permits(Address address, bool store) override {
    return is_here() && flat.permits(address, store);
  }
  std::optional<Address> take_lost_store() override { return std::exchange(lost, std::nullopt); }
  [[nodiscard]] Reach reach() const override { return state; }
  [[nodiscard]] bool is_here() const { return state == Reach::Here; }

  FlatMemory flat;
  std::optional<Address> lost;
  Reach state = Reach::Here;
};

/// Contexts 1 and 2, with different bytes at the same addresses.
class Directed : public Bench {
 protected:
  Directed() {
    reset();
    psl.start();
    finish();
    for (const std::uint16_t handle : {std::uint16_t{1}, std::uint16_t{2}}) add(handle);
  }

  void add(std::uint16_t handle) {
    programs[handle].flat.at(kBase) = static_cast<std::byte>(handle);
    psl.add({.memory = &programs[handle],
             .wed = 0x100U + handle,
             .interrupts = handle,
             .handle = handle,
             .space = handle,
             .counts = &counts[handle]});
    finish();
  }
  void remove(unsigned handle) {
    psl.terminate(handle);
    finish();
    psl.remove(handle);
    finish();
    psl.release(handle);
  }
  Response as(std::uint16_t handle, Opcode opcode, Address address = kBase) {
    issue({.address = address,
           .opcode = opcode,
           .size = kLineBytes,
           .context = handle,
           .ordering = Ordering::Page});
    return drain().at(0);
  }
  [[nodiscard]] int first_byte() const { return static_cast<int>(afu.lines[0][0]); }

  std::array<UnresponsiveMemory, 3> programs;
  std::array<Statistics, 3> counts;
};

TEST_F(Directed, EachContextHasItsOwnLinesTranslationsAndCounts) {
  for (int round = 0; round < 2; ++round) {
    for (const std::uint16_t handle : {std::uint16_t{1}, std::uint16_t{2}}) {
      EXPECT_EQ(as(handle, Opcode::ReadClS), Response::Done);
      EXPECT_EQ(first_byte(), handle);
    }
  }
  EXPECT_EQ(statistics.snoops, 0);
  EXPECT_EQ(statistics.tlb_misses, 2);
  for (const Statistics& own : std::span(counts).subspan(1)) {
    EXPECT_THAT((std::array{own.commands, own.misses, own.hits, own.tlb_misses}),
                ElementsAre(2, 1, 1, 1));
  }
}

TEST_F(Directed, EachContextHasItsOwnElementAndInterrupts) {
  for (const std::uint16_t handle : {std::uint16_t{1}, std::uint16_t{2}}) {
    EXPECT_EQ(as(handle, Opcode::ReadPe), Response::Done);
    EXPECT_EQ(static_cast<int>(afu.lines[0][kWedOffsetInProcessElement + 7]), handle);
  }
  EXPECT_EQ(as(2, Opcode::Intreq, 2), Response::Done);
  EXPECT_EQ(as(1, Opcode::Intreq, 2), Response::Failed);
  EXPECT_THAT(reports.told, ElementsAre(2, 1));
  EXPECT_THAT(reports.violations, ElementsAre(HasSubstr("[bad-interrupt]")));
}

TEST_F(Directed, TheAfuHearsOfEachContextAndANewOneInheritsNothing) {
  EXPECT_EQ(as(1, Opcode::ReadClLck), Response::Done);
  afu.seen.clear();
  remove(1);
  EXPECT_EQ(as(1, Opcode::ReadClS), Response::Context);
  add(1);
  std::vector<std::uint64_t> operands;
  for (const Cycle cycle : afu.cycles_of(ToAfu::kJob))
    operands.push_back(afu.seen[cycle].job_operand);
  EXPECT_THAT(operands,
              ElementsAre(0x0001'0000'0000'0001, 0x0002'0000'0000'0001, 0x0005'0000'0000'0001));

  EXPECT_EQ(as(1, Opcode::WriteUnlock), Response::Nlock);
  EXPECT_EQ(as(1, Opcode::Restart), Response::Done);
  EXPECT_EQ(as(1, Opcode::ReadClS), Response::Done);
  EXPECT_EQ(statistics.hits, 0);
  EXPECT_EQ(statistics.tlb_misses, 2);
}

TEST_F(Directed, AFaultOrASilentProgramHoldsUpOnlyItsOwnContext) {
  EXPECT_EQ(as(1, Opcode::ReadClNa, FlatMemory::kUnmapped), Response::Aerror);
  EXPECT_EQ(as(2, Opcode::ReadClNa, FlatMemory::kUnmapped - kLineBytes), Response::Done);
  ASSERT_EQ(reports.faults.size(), 1);
  EXPECT_EQ(reports.faults[0].command.context, 1);
  EXPECT_EQ(as(1, Opcode::Restart, FlatMemory::kUnmapped), Response::Done);

  programs[2].state = Reach::Away;
  EXPECT_EQ(as(2, Opcode::ReadClNa), Response::Paged);
  EXPECT_EQ(as(1, Opcode::ReadClNa), Response::Done);
  programs[2].state = Reach::Here;
  EXPECT_EQ(as(2, Opcode::Restart), Response::Done);
  EXPECT_EQ(as(2, Opcode::ReadClNa), Response::Done);
  EXPECT_EQ(reports.faults.size(), 1);
}

TEST_F(Directed, OnlyAWriteIsToldOfALostStore) {
  programs[1].lost = kBase;
  EXPECT_EQ(as(1, Opcode::ReadClNa, FlatMemory::kUnmapped), Response::Aerror);
  EXPECT_EQ(programs[1].lost, kBase);
}

TEST_F(Directed, AContextWithoutCommandsMayBeComputingWhileAnotherPolls) {
  psl.run(5000);
  as(1, Opcode::ReadClNa);
  EXPECT_TRUE(psl.has_silent_context(4096));
  as(2, Opcode::ReadClNa);
  EXPECT_FALSE(psl.has_silent_context(4096));
}

TEST(Range, ItsPiecesHoldEachOfItsBytesOnceAndInOrder) {
  for (const std::size_t row_bytes : {1U, 100U, 256U, 257U, 3000U}) {
    const Range range{
        .address = kBase + 5, .bytes = 7 * row_bytes, .row_bytes = row_bytes, .pitch = -4000};
    std::size_t position = 0;
    while (position < range.bytes) {
      const Range piece = range.piece_at(position, 256);
      ASSERT_THAT(piece.bytes, testing::AllOf(testing::Gt(0), testing::Le(256)));
      for (std::size_t at = 0; at < piece.bytes; ++at) {
        ASSERT_EQ(piece.part_at(at).address, range.part_at(position++).address) << row_bytes;
      }
    }
    EXPECT_EQ(position, range.bytes);
  }
}

TEST_F(Directed, AnLlcmdNeedsExactlyOneAcknowledge) {
  psl.run(10);
  signal(FromAfu::kJobAck);
  drain();
  EXPECT_THAT(reports.violations, ElementsAre(HasSubstr("ah_jcack")));
  afu.answers = false;
  add(0);
  EXPECT_THAT(reports.halt,
              testing::AllOf(HasSubstr("[no-job-acknowledge]"), HasSubstr("add context 0")));
}

}  // namespace
}  // namespace caper::psl::test
