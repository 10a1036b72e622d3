// What a batch may and may not do ahead of time, or late.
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
  Reach perform(std::span<Access> batch) override {
    ++trips;
    return resume(batch);
  }
  Reach resume(std::span<Access> batch) override {
    if (away) return Reach::Away;
    for (Access& access : batch) {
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
    return Reach::Here;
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

}  // namespace
}  // namespace caper::test
