#include <random>

#include "tests/tools/workspace.hpp"
#include "tools/lib/recording/replay/recording.hpp"
#include "tools/lib/recording/write/sink.hpp"

namespace caper::tool::test {
namespace {

using RecordingFile = Workspace;

TEST_F(RecordingFile, NoiseIsStoredAsItIsWithAChecksumAndTheRestIsCompressed) {
  constexpr std::size_t kBlock = 128 << 10;
  std::string noise(4 * kBlock, '\0');
  std::ranges::generate(noise, [random = std::mt19937(1)]() mutable { return char(random()); });
  const std::vector<std::string> chunks{noise,
                                        noise.substr(0, kBlock - 1),
                                        noise.substr(1, kBlock),
                                        noise.substr(2, kBlock + 1),
                                        noise.substr(3, 10),
                                        std::string(4 * kBlock, 'x')};
  const auto run = std::make_unique<instrument::RunBlock>();
  const auto sink = recording::recording_file("r", *run);
  sink->open(0, {});
  for (const std::string& chunk : chunks) sink->take(0, std::as_bytes(std::span(chunk)), false);
  sink->finish(Termination{});
  EXPECT_LT(fs::file_size("r"), 7 * kBlock + 2000);

  const recording::Recording whole("r");
  const auto& entries = whole.streams().at(0).entries;
  ASSERT_EQ(entries.size(), chunks.size());
  for (std::size_t i = 0; i < chunks.size(); ++i)
    EXPECT_TRUE(whole.read(entries[i]) == chunks[i]) << i;

  std::string bytes = read_file("r");
  bytes[2 * kBlock] ^= 1;
  write("damaged", bytes);
  EXPECT_THROW((void)recording::Recording("damaged").read(entries[0]), std::exception);
}

}  // namespace
}  // namespace caper::tool::test
