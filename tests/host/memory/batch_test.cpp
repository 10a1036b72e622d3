// What a batch may and may not do ahead of time, or late.
#include <deque>
#include <random>

#include "host/memory/batched_memory.hpp"
#include "tests/psl_model/bench.hpp"

namespace caper::test {
namespace {

using memory::Access;
using psl::Intent;
using psl::Reach;
using psl::test::kBase;

class Batch : public testing::Test, protected memory::BatchedMemory {
 protected:
  Reach perform(std::span<Access> batch, std::size_t sent) override {
    ++trips;
    EXPECT_EQ(sent, ahead.size());
    return resume(batch);
  }
  bool may_send_ahead() override { return sends_ahead; }
  void send_ahead(std::span<Access> batch) override { ahead = batch; }
  bool collect(std::span<Access> batch, bool may_wait) override {
    return (may_wait || performed == batch.size()) && resume(batch) == Reach::Here;
  }
  Reach resume(std::span<Access> batch) override {
    if (away) return Reach::Away;
    perform_up_to(batch, batch.size());
    ahead = {};
    performed = 0;
    return Reach::Here;
  }
  void perform_up_to(std::span<Access> batch, std::size_t end) {
    while (performed < std::min(end, batch.size())) {
      Access& access = batch[performed++];
      if (access.kind == Access::Kind::Read)
        access.outcome = flat.read(access.address, access.data());
      if (access.kind == Access::Kind::Write)
        access.outcome = flat.write(access.address, access.data());
      if (access.kind == Access::Kind::MayWrite)
        access.outcome = flat.permits(access.address, true);
      if (access.kind == Access::Kind::Commit) {
        access.outcome = static_cast<std::uint8_t>(
            flat.commit(access.address, (&access - 1)->bytes.data(), access.data()));
      }
    }
  }
  /// Enough commands for a trip ahead, of which the first reads kBase.
  void send_a_trip_ahead() {
    sends_ahead = true;
    for (psl::Address line = 0; ahead.empty(); ++line) expect(kBase + 128 * line, Intent::Read);
  }

  int load(psl::Address address) {
    std::byte byte{};
    return read(address, {&byte, 1}) ? static_cast<int>(byte) : -1;
  }
  bool store(psl::Address address, std::uint8_t value) {
    return write(address, std::as_bytes(std::span(&value, 1)));
  }

  psl::test::FlatMemory flat;
  unsigned trips = 0;
  bool away = false;
  bool sends_ahead = false;
  std::span<Access> ahead;
  std::size_t performed = 0;
};

TEST_F(Batch, OneTripServesEveryCommandInFlightButNoLaterOne) {
  for (psl::Address line = 0; line < 8; ++line)
    expect(kBase + 128 * line, line < 4 ? Intent::Read : Intent::Write);
  for (psl::Address line = 0; line < 3; ++line)
    EXPECT_EQ(load(kBase + 128 * line), 128 * line % 251);
  for (psl::Address line = 4; line < 8; ++line) EXPECT_TRUE(store(kBase + 128 * line, 9));
  EXPECT_EQ(trips, 1);

  flat.at(kBase) = flat.at(kBase + 384) = std::byte{77};
  expect(kBase + 384, Intent::Read);
  EXPECT_EQ(load(kBase + 384), 77);
  EXPECT_EQ(load(kBase), 77);
  EXPECT_EQ(flat.at(kBase + 512), std::byte{9});
}

TEST_F(Batch, TwoStreamsShareTheirTripsHoweverFarApartTheyAre) {
  constexpr psl::Address kInFlight = 16;
  for (psl::Address distance = kInFlight; distance < 2000; ++distance) {
    trips = 0;
    for (psl::Address line = 0; line < kInFlight; ++line) {
      expect(kBase + 128 * line, Intent::Read);
      expect(kBase + 128 * (line + distance), Intent::Write);
    }
    for (psl::Address line = 0; line < kInFlight; ++line) {
      load(kBase + 128 * line);
      store(kBase + 128 * (line + distance), 1);
    }
    flush();
    ASSERT_EQ(trips, 2) << distance << " lines apart";
  }
}

TEST_F(Batch, AReadSeesTheAfusOwnStoreAndALostStoreIsNeverPassedOver) {
  expect(kBase, Intent::Read);
  expect(kBase + 4096, Intent::Write);
  load(kBase + 128);
  EXPECT_TRUE(store(kBase, 5));
  EXPECT_EQ(load(kBase), 5);

  flat.hole = kBase + 4096;
  EXPECT_TRUE(store(kBase + 4096, 1));
  EXPECT_FALSE(flush());
  EXPECT_FALSE(store(kBase, 6));
  EXPECT_EQ(take_lost_store(), kBase + 4096);
  EXPECT_TRUE(store(kBase, 6));
}

TEST_F(Batch, AStoreOrACommitThatIsLateHappensOnce) {
  away = true;
  EXPECT_TRUE(store(kBase, 5));
  EXPECT_FALSE(store(kBase, 6));
  EXPECT_EQ(reach(), Reach::Away);
  away = false;
  EXPECT_EQ(load(kBase), 5);

  away = true;
  const std::array bytes{std::byte{5}, std::byte{8}};
  EXPECT_EQ(commit(kBase, bytes.data(), std::span(bytes).last(1)), psl::Commit::Late);
  EXPECT_EQ(late_commit(), psl::Commit::Late);
  away = false;
  EXPECT_EQ(load(kBase), -1);
  EXPECT_EQ(late_commit(), psl::Commit::Whole);
  EXPECT_EQ(load(kBase), 8);
}

TEST_F(Batch, ATripAheadServesNoLaterCommandAndHidesNoStore) {
  send_a_trip_ahead();
  perform_up_to(ahead, ahead.size());
  flat.at(kBase) = std::byte{77};
  expect(kBase, Intent::Read);
  EXPECT_EQ(load(kBase + 256), 256 % 251);
  EXPECT_EQ(trips, 0);
  EXPECT_EQ(load(kBase), 77);

  send_a_trip_ahead();
  perform_up_to(ahead, ahead.size());
  EXPECT_TRUE(store(kBase, 5));
  EXPECT_EQ(load(kBase), 5);
}

TEST_F(Batch, AStoreThatWasSentAheadIsFlushedAndNotPassedOver) {
  for (const bool is_lost : {false, true}) {
    expect(kBase + 4096, Intent::Write);
    load(kBase + 1024);
    EXPECT_TRUE(store(kBase + 4096, 1 + is_lost));
    send_a_trip_ahead();
    if (is_lost) flat.hole = kBase + 4096;
    EXPECT_EQ(flush(), !is_lost);
    EXPECT_EQ(flat.at(kBase + 4096), std::byte{1});
  }
  EXPECT_EQ(take_lost_store(), kBase + 4096);
}

TEST_F(Batch, HeldStoresFollowATripAheadThatIsLate) {
  expect(kBase + 4096, Intent::Write);
  send_a_trip_ahead();
  load(kBase);
  send_a_trip_ahead();
  EXPECT_TRUE(store(kBase + 4096, 9));
  away = true;
  EXPECT_EQ(load(kBase), -1);
  EXPECT_EQ(reach(), Reach::Away);
  away = false;
  EXPECT_EQ(load(kBase + 4096), 9);
}

// The host counts up in each line's first byte, and the AFU in its second.
TEST_F(Batch, NoReadIsOlderThanItsCommandWheneverTripsArePerformed) {
  struct Command {
    psl::Address line;
    bool writes;
    std::byte at_issue;
  };
  constexpr psl::Address kLines = 200;
  std::mt19937 random(1);
  std::deque<Command> commands;
  std::array<std::uint8_t, kLines> stored{};
  for (psl::Address line = 0; line < kLines; ++line) {
    flat.at(kBase + 128 * line) = flat.at(kBase + 128 * line + 1) = std::byte{0};
  }
  sends_ahead = true;
  unsigned answered = 0;
  for (int step = 0; step < 20'000; ++step) {
    std::byte& count = flat.at(kBase + 128 * (random() % kLines));
    count = static_cast<std::byte>(static_cast<int>(count) + 1);
    perform_up_to(ahead, performed + random() % 4);
    if (commands.size() < 16 + random() % 16) {
      const psl::Address line = random() % kLines;
      commands.push_back({line, random() % 2 == 0, flat.at(kBase + 128 * line)});
      expect(kBase + 128 * line, commands.back().writes ? Intent::Write : Intent::Read);
      continue;
    }
    const auto [line, writes, at_issue] = commands.front();
    commands.pop_front();
    ++answered;
    std::array<std::byte, 2> seen{};
    ASSERT_TRUE(writes ? store(kBase + 128 * line + 1, ++stored[line])
                       : read(kBase + 128 * line, seen));
    if (writes) continue;
    ASSERT_GE(seen[0], at_issue) << "step " << step;
    ASSERT_EQ(seen[1], std::byte{stored[line]}) << "step " << step;
  }
  EXPECT_LT(trips, answered / 4);
  ASSERT_TRUE(flush());
  for (psl::Address line = 0; line < kLines; ++line) {
    EXPECT_EQ(flat.at(kBase + 128 * line + 1), std::byte{stored[line]});
  }
}

}  // namespace
}  // namespace caper::test
