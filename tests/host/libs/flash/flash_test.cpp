#include "tests/host/libs/kv/support.hpp"

namespace caper::test {
namespace {

constexpr std::size_t kBlock = Flash::kBlockBytes;

std::span<std::byte> bytes_in(std::string& text) { return std::as_writable_bytes(std::span(text)); }

TEST(Flash, MovesBlocksAtAnyAlignmentAndFlushesAfterEarlierWrites) {
  for (const CardOptions& card : {CardOptions{}, kFast, CardOptions{.chaos_seed = 1}}) {
    const ScratchFile file;
    Flash flash(file.path(), {.timing = {.queue_depth = 8}, .card = card});
    flash.resize(340);
    Random random(1);
    std::string written = random_bytes(random, 340 * kBlock + 3);
    const auto blocks = bytes_in(written).subspan(3);
    std::vector<FlashRequest> writes;
    for (std::size_t i = 0; i < 300; ++i)
      writes.push_back(flash.write(i, blocks.subspan(i * kBlock, kBlock)));
    writes.push_back(flash.write(300, blocks.subspan(300 * kBlock)));
    flash.flush().wait();
    EXPECT_TRUE(file.bytes() == written.substr(3));

    std::string read(35 * kBlock + 2, '-');
    flash.read(5, bytes_in(read).subspan(1, 35 * kBlock)).wait();
    EXPECT_TRUE(read == '-' + written.substr(3 + 5 * kBlock, 35 * kBlock) + '-');
  }
}

TEST(Flash, NamesWhatIsWrongAndGoesOn) {
  const ScratchFile file;
  file.replace("not a whole block");
  Flash flash(file.path());
  EXPECT_EQ(flash.blocks(), 1U);
  std::string buffer(kBlock, '-');
  EXPECT_EQ(thrown_by<IoError>([&] { flash.write(1, bytes_in(buffer)).wait(); }).cause(),
            "can't write 1 block at block 1: that is past the end");
  EXPECT_EQ(thrown_by<IoError>([&] { flash.read(UINT64_MAX, bytes_in(buffer)).wait(); }).code(),
            ERANGE);
  EXPECT_THROW(static_cast<void>(flash.read(0, bytes_in(buffer).first(100))),
               std::invalid_argument);
  const Pages pages(1);
  pages.protect(0, PROT_READ);
  EXPECT_THROW(flash.read(0, std::as_writable_bytes(std::span(pages.at(0), kBlock))).wait(),
               JobError);
  {
    const FileSizeLimit limit(1 << 20);
    EXPECT_THROW(flash.resize(1000), DiskFullError);
  }
  EXPECT_THROW(flash.resize(UINT64_MAX), DiskFullError);
  flash.flush().wait();
  flash.read(0, bytes_in(buffer)).wait();
  EXPECT_EQ(buffer, file.bytes() + std::string(kBlock - 17, '\0'));
}

TEST(Flash, RefusesWhatItCannotOpen) {
  const ScratchFile file;
  EXPECT_THROW(Flash(file.path(), {.timing = {.queue_depth = 0}}), std::invalid_argument);
  EXPECT_THROW(Flash(file.path(), {.timing = {.read_latency = -1ns}}), std::invalid_argument);
  EXPECT_THROW(Flash(file.path(), {.card = {.profile = "none"}}), OpenError);
  EXPECT_FALSE(fs::exists(file.path()));
  EXPECT_THAT(thrown_by<OpenError>([&] { Flash(file.path() / "below"); }).what(),
              HasSubstr("No such file"));
  EXPECT_THAT(thrown_by<OpenError>([&] { Flash("/dev/null"); }).what(),
              HasSubstr("not a regular file"));
  const Flash first(file.path());
  EXPECT_THROW(Flash{file.path()}, BusyError);
}

/// Modelled, with one request at a time or all at once.
double blocks_a_second(const FlashTiming& timing, bool writes, bool together) {
  constexpr std::size_t kRequests = 200;
  const ScratchFile file;
  Flash flash(file.path(), {.timing = timing});
  flash.resize(kRequests);
  const Pages pages(kRequests * kBlock / Pages::kSize + 1);
  const Statistics before = flash.statistics();
  std::vector<FlashRequest> requests;
  for (std::size_t i = 0; i < kRequests; ++i) {
    const auto buffer = std::as_writable_bytes(std::span(pages.at(0) + i * kBlock, kBlock));
    requests.push_back(writes ? flash.write(i, buffer) : flash.read(i, buffer));
    if (!together) requests.back().wait();
  }
  requests.clear();
  return kRequests / (flash.statistics() - before).seconds;
}

// IBM's sample output for CAPI Flash.
TEST(Flash, TakesThePublishedTimeForOneBlock) {
  EXPECT_NEAR(blocks_a_second({}, false, false) / 37'888, 1, 0.05);
  EXPECT_NEAR(blocks_a_second({}, true, false) / 50'834, 1, 0.05);
}

// How many are in flight depends on the host's pace, so only the limits are certain.
TEST(Flash, IsNoFasterThanItsCellsAndItsQueue) {
  EXPECT_LT(blocks_a_second({}, false, true), 323'000);
  EXPECT_LT(blocks_a_second({}, true, true), 186'000);
  EXPECT_LT(blocks_a_second({.read_latency = 1ms, .queue_depth = 2}, false, true), 2'000);
}

}  // namespace
}  // namespace caper::test
