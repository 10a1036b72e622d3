// A store on a real file, through the flash AFU.
#include <sys/stat.h>

#include <thread>

#include "tests/host/libs/kv/support.hpp"

namespace caper::test {
namespace {

using kv::CorruptionError;

constexpr std::size_t kBlockBytes = Flash::kBlockBytes;

/// Each value is a commit of its own, and so has the block after the headers and the earlier ones.
Model fill_with_ten(kv::Store& store) {
  Model model;
  for (char digit = '0'; digit <= '9'; ++digit)
    store.put({&digit, 1}, model[{digit}] = std::string(100, digit));
  return model;
}

template <typename Refusal>
std::string refusal_of(const ScratchFile& file, const std::string& bytes) {
  file.replace(bytes);
  const std::string cause = thrown_by<Refusal>([&] { static_cast<void>(file.open()); }).cause();
  EXPECT_TRUE(file.bytes() == bytes) << cause;
  return cause;
}

TEST(StoreFile, HoldsFarMoreThanItsCacheAndComesBackWhole) {
  const ScratchFile file;
  Random random(6);
  Model model;
  for (int time = 0; time < 3; ++time) {
    kv::Store store = file.open(32 << 10);
    EXPECT_TRUE(store.recovery_notes().empty());
    for (int i = 0; i < 150; ++i) {
      RandomWrite write(random, 200, 17);
      store.write(write.changes);
      apply_to(model, write.changes);
    }
    EXPECT_TRUE(contents_of(store) == model);
    const kv::StoreStatistics counts = store.statistics();
    EXPECT_LE(counts.cached_bytes, 32U << 10);
    EXPECT_GT(counts.flash_card.bytes_written, counts.data_bytes);
    EXPECT_LE(counts.file_bytes, 2 * (counts.data_bytes + 8 * counts.keys) + (4 << 20));
  }
  const std::string closed = file.bytes();
  EXPECT_TRUE(contents_of(file.open()) == model);
  EXPECT_TRUE(file.bytes() == closed);
}

TEST(StoreFile, ServesAValueFromMemoryOnceItHasBeenRead) {
  const ScratchFile file;
  file.open().put("key", "value");
  const kv::Store store = file.open();
  for (int i = 0; i < 3; ++i) EXPECT_EQ(store.get("key"), "value");
  EXPECT_EQ(store.statistics().values_from_flash, 1U);
}

TEST(StoreFile, SharesCommitsAmongThreads) {
  const ScratchFile file;
  kv::Store store({.file = file.path()});
  {
    std::vector<std::jthread> threads;
    for (std::size_t thread = 0; thread < 8; ++thread) {
      threads.emplace_back([&store, thread] {
        for (std::size_t i = 0; i < 25; ++i)
          store.put(std::to_string(thread * 100 + i), std::string(20'000, 'v'));
      });
    }
  }
  EXPECT_EQ(store.count(), 200U);
  EXPECT_LT(store.statistics().commits, 200U);
}

TEST(StoreFile, RefusesOtherFilesUntouched) {
  const ScratchFile file;
  file.open().put("key", "value");
  const std::string ours = file.bytes();
  for (const std::string& foreign :
       {std::string("REDIS0010"), std::string(1, '\0'), std::string(1 << 20, '\0')})
    EXPECT_EQ(refusal_of<OpenError>(file, foreign),
              "it is not the file of a Caper key-value store");
  for (const std::size_t header : {std::size_t{0}, kBlockBytes}) {
    std::string newer = ours;
    newer[header + 16] = 2;
    EXPECT_EQ(refusal_of<OpenError>(file, newer),
              "its format is version 2, and this Caper reads up to version 1");
  }
}

TEST(StoreFile, IsForItsOwnerAloneUnlessSharedWithAGroup) {
  const ScratchFile file;
  const auto mode = [&] { return static_cast<unsigned>(fs::status(file.path()).permissions()); };
  const mode_t mask = umask(0);
  static_cast<void>(Flash(file.path()));
  umask(mask);
  EXPECT_EQ(mode(), 0600U);
  // The first time it is empty.
  for (const auto& [given, kept] : {std::pair{0660U, 0600U}, {0644U, 0600U}, {0640U, 0640U}}) {
    fs::permissions(file.path(), fs::perms{given});
    file.open().put("key", "value");
    EXPECT_EQ(mode(), kept);
  }
  fs::permissions(file.path(), fs::perms{0644});
  refusal_of<OpenError>(file, "some other file");
  EXPECT_EQ(mode(), 0644U);
}

TEST(StoreFile, RefusesASecondOpener) {
  const ScratchFile file;
  kv::Store first = file.open();
  first.put("key", "value");
  const std::string before = file.bytes();
  EXPECT_THAT(thrown_by<BusyError>([&] { static_cast<void>(file.open()); }).what(),
              HasSubstr("open already"));
  EXPECT_TRUE(file.bytes() == before);
}

// The copy is what a kill would leave: nothing has been done to close it.
TEST(StoreFile, ReportsDamageToAnyAcknowledgedWrite) {
  const ScratchFile original;
  kv::Store store = original.open();
  fill_with_ten(store);
  const ScratchFile file;
  const std::string whole = original.bytes();
  for (std::size_t block = 2; block < 12; ++block) {
    std::string damaged = whole;
    damaged[block * kBlockBytes + (block - 2) * 7] ^= 1;
    EXPECT_EQ(refusal_of<CorruptionError>(file, damaged),
              "the block at byte " + std::to_string(block * kBlockBytes) + " is damaged");
  }
  std::string swapped = whole;
  swapped.replace(4 * kBlockBytes, kBlockBytes, whole, 5 * kBlockBytes, kBlockBytes);
  EXPECT_THAT(refusal_of<CorruptionError>(file, swapped), HasSubstr("is damaged"));
  for (const std::size_t size : {std::size_t{100}, kBlockBytes, 11 * kBlockBytes})
    EXPECT_THAT(refusal_of<CorruptionError>(file, whole.substr(0, size)), HasSubstr("cut short"));
  std::string headless = whole;
  headless[30] ^= 1;
  headless[kBlockBytes + 30] ^= 1;
  EXPECT_EQ(refusal_of<CorruptionError>(file, headless), "both of its headers are damaged");
}

TEST(StoreFile, DoesNotTakeHalvesOfTwoAttemptsForOneCommit) {
  const ScratchFile file;
  file.open().put("key", "old");
  const std::string before = file.bytes();
  std::string mixed = before;
  for (const std::size_t block : {3U, 4U}) {
    file.replace(before);
    file.open().put("key", std::string(6000, static_cast<char>(block)));
    mixed.replace(block * kBlockBytes, kBlockBytes, file.bytes(), block * kBlockBytes, kBlockBytes);
  }
  file.replace(mixed);
  EXPECT_THAT(file.open().recovery_notes(), testing::ElementsAre(HasSubstr("never finished")));
  EXPECT_EQ(file.open().get("key"), "old");
}

TEST(StoreFile, MendsOneDamagedHeaderAndSaysSo) {
  const ScratchFile original;
  kv::Store store = original.open();
  const Model model = fill_with_ten(store);
  for (const std::size_t header : {std::size_t{0}, kBlockBytes}) {
    const ScratchFile file;
    file.replace(original.bytes());
    file.overwrite(header, "junk");
    EXPECT_THAT(file.open().recovery_notes(), testing::ElementsAre(HasSubstr("headers")));
    EXPECT_TRUE(file.open().recovery_notes().empty());
    EXPECT_EQ(contents_of(file.open()), model);
  }
}

TEST(StoreFile, NeverServesWhatIsDamagedWhileItIsOpen) {
  const ScratchFile file;
  kv::Store store = file.open(0);
  const Model model = fill_with_ten(store);
  file.overwrite(5 * kBlockBytes + 50, "junk");
  EXPECT_THROW(static_cast<void>(store.get("3")), CorruptionError);
  // Compaction comes to it in the end.
  const auto churn = [&] {
    for (int i = 0; i < 100; ++i) store.put("other", std::string(100'000, 'x'));
  };
  EXPECT_THROW(churn(), CorruptionError);
  EXPECT_EQ(store.get("4"), model.at("4"));
}

TEST(StoreFile, GoesOnAfterAFullDisk) {
  const ScratchFile file;
  const std::string large(3 << 20, 'x');
  Model model;
  {
    kv::Store store = file.open();
    model = fill_with_ten(store);
    {
      const FileSizeLimit limit(2 << 20);
      EXPECT_THROW(store.put("3", large), DiskFullError);
      EXPECT_EQ(contents_of(store), model);
      store.put("small", model["small"] = "fits");
    }
    store.put("large", model["large"] = large);
  }
  EXPECT_TRUE(contents_of(file.open()) == model);
}

// Every later version has to open this file, so it is never made again. It was not closed: its log
// has been compacted and has wrapped round, and its last commit is beyond its headers.
TEST(StoreFile, OpensVersion1) {
  const ScratchFile file;
  fs::copy_file(FIXTURES "/version-1.kv", file.path());
  Model model{{"", "the empty key"},
              {"empty", ""},
              {std::string("\0\r\n\xff", 4), std::string("\xff\0", 2)},
              {std::string(kv::kMaxKeyBytes, 'k'), "the longest key"},
              {"large", std::string(200'000, 'L')},
              {"last", "beyond the headers"}};
  for (int i = 1; i < 100; i += 2)
    model["key " + std::to_string(i)] = "value " + std::to_string(i * i);
  EXPECT_TRUE(contents_of(file.open()) == model);
  file.open().put("new", model["new"] = "value");
  EXPECT_TRUE(contents_of(file.open()) == model);
}

// As above. It was closed, and compaction has left its start just past a commit's last
// block.
TEST(StoreFile, OpensVersion1AfterCompaction) {
  const ScratchFile file;
  fs::copy_file(FIXTURES "/version-1-compacted.kv", file.path());
  Model model;
  for (std::size_t i = 0; i < 40; ++i)
    model[std::to_string(i)] = std::string(100 * i, i % 2 == 0 ? 'z' : 'a');
  EXPECT_TRUE(contents_of(file.open()) == model);
}

}  // namespace
}  // namespace caper::test
