#include <random>

#include "psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::ElementsAre;
using Timing = Bench;

TEST_F(Timing, AReadDeliversBothHalvesThenAnswersAfterTheLatency) {
  const Cycle issued = psl.now();
  ASSERT_EQ(perform(Opcode::ReadClNa, kBase), Response::Done);
  const Cycle first = issued + kLatency - 5;
  EXPECT_THAT(afu.cycles_of(ToAfu::kDeliver), ElementsAre(first, first + 1));
  EXPECT_EQ(afu.seen.at(first).deliver.half, 0);
  EXPECT_EQ(afu.seen.at(first + 1).deliver.half, 1);
  EXPECT_THAT(afu.cycles_of(ToAfu::kResponse), ElementsAre(issued + kLatency));
  EXPECT_EQ(statistics.busy_cycles, kLatency);
}

TEST_F(Timing, WriteDataIsTakenOneCycleAfterTheReadLatency) {
  for (const unsigned latency : {1U, 3U}) {
    afu.read_latency = latency;
    afu.seen.clear();
    const Cycle issued = psl.now();
    ASSERT_EQ(perform(Opcode::WriteNa, kBase), Response::Done);
    const Cycle asked = afu.cycles_of(ToAfu::kRequest).at(0);
    EXPECT_THAT(afu.cycles_of(ToAfu::kRequest), ElementsAre(asked, asked + 1));
    EXPECT_THAT(afu.cycles_of(ToAfu::kCollect),
                ElementsAre(asked + latency + 1, asked + latency + 2));
    EXPECT_THAT(afu.cycles_of(ToAfu::kResponse), ElementsAre(issued + kLatency));
  }
}

TEST_F(Timing, OneBufferReadEndsBeforeTheNextBegins) {
  afu.read_latency = 3;
  for (Tag tag = 0; tag < 2; ++tag) issue({kBase, Opcode::WriteNa, 128, 0, tag});
  drain();
  EXPECT_EQ(afu.cycles_of(ToAfu::kRequest).at(2), afu.cycles_of(ToAfu::kCollect).at(1) + 1);
}

TEST_F(Timing, AStoreReachesMemoryBeforeItsResponse) {
  afu.lines[0].fill(std::byte{0xAB});
  issue({kBase, Opcode::WriteNa, 1});
  psl.run(kLatency);
  EXPECT_TRUE(afu.responses.empty());
  EXPECT_EQ(memory.at(kBase), std::byte{0xAB});
}

TEST_F(Timing, RandomStreamsActLikeAFlatMemoryInIssueOrder) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    afu.read_latency = seed % 2 == 0 ? 1 : 3;
    auto expected = memory.bytes;
    std::map<Tag, Line> reads;
    for (unsigned i = 0; i < 64; ++i) {
      const auto tag = static_cast<Tag>(i * 4 + seed % 4);
      const auto size = static_cast<std::uint16_t>(1U << random() % 8);
      const std::size_t offset = random() % 512 / size * size;
      if (random() % 2 == 0) {
        std::copy_n(&expected[line_of(offset)], kLineBytes, reads[tag].begin());
        issue({kBase + offset, Opcode::ReadClS, size, 0, tag});
      } else {
        for (std::byte& byte : afu.lines[tag]) byte = static_cast<std::byte>(random());
        std::copy_n(&afu.lines[tag][offset_in_line(offset)], size, &expected[offset]);
        issue({kBase + offset, Opcode::WriteMi, size, 0, tag});
      }
    }
    ASSERT_EQ(drain(), std::vector(64, Response::Done));
    ASSERT_EQ(memory.bytes, expected);
    for (const auto& [tag, line] : reads) ASSERT_EQ(afu.lines[tag], line);
  }
}

}  // namespace
}  // namespace caper::psl::test
