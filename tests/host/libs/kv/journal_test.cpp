// The log on a simulated drive: power cuts, a full disk, and compaction.
#include "tests/host/libs/kv/faulty_device.hpp"
#include "tests/support/soak.hpp"

namespace caper::test {
namespace {

using kv::Change;

struct PowerCuts {
  /// Opens the image, writes and closes, with the power cut before every step of that. What some of
  /// the cuts leave goes through the same again.
  void open_and_write(std::string image, Model before, Model after, unsigned writes,
                      unsigned depth) {
    FaultyDevice device(std::move(image));
    device.before_each_step = [&] {
      const bool again = depth < 2 && random() % 40 == 0;
      const std::string left = device.file.after_power_cut(random);
      ++cuts;
      if (again) return open_and_write(left, before, after, 3, depth + 1);
      FaultyDevice rebooted(left);
      BareStore store(rebooted);
      const Model found = store.all();
      EXPECT_TRUE(found == before || found == after) << "at cut " << cuts;
      unacknowledged_kept += found != before;
      noted += !store.log().notes().empty();
    };
    BareStore store(device);
    const Model found = store.all();
    ASSERT_TRUE(found == before || found == after);
    // Once it has been seen, a write that was in doubt has to stay as it is.
    before = after = found;
    for (unsigned i = 0; i < writes && !testing::Test::HasFailure(); ++i) {
      RandomWrite write(random, 20, 14);
      apply_to(after, write.changes);
      store.write(write.changes);
      before = after;
    }
    EXPECT_TRUE(depth != 0 || store.log().start() > 2 * device.bytes())
        << "too little was compacted";
  }

  Random random;
  unsigned cuts = 0;
  unsigned unacknowledged_kept = 0;
  unsigned noted = 0;
};

TEST(Journal, KeepsEveryAcknowledgedWriteThroughAPowerCutAtAnyStep) {
  for (std::uint64_t seed = 0; seed < soak_or(100, 1); ++seed) {
    PowerCuts run{Random(seed)};
    run.open_and_write({}, {}, {}, 400, 0);
    EXPECT_GT(run.cuts, 1000U);
    EXPECT_GT(run.unacknowledged_kept, 0U);
    EXPECT_GT(run.noted, 0U);
  }
}

/// One file, which is opened again and again with no reboot. Its flushes and writes fail, its
/// pages are evicted and its processes are killed, and a power cut is tried before every step.
struct FailingDisk {
  struct State {
    PageCache file{};
    Model before{};
    Model after{};
  };

  void open_and_write() {
    FaultyDevice device;
    device.file = state.file;
    std::optional<State> at_kill;
    device.before_each_step = [&] {
      FaultyDevice rebooted(device.file.after_power_cut(random));
      const Model found = BareStore(rebooted).all();
      EXPECT_TRUE(found == state.before || found == state.after);
      if (random() % 20 == 0) device.file.evict_clean_pages();
      if (random() % 100 == 0) at_kill = State{device.file, state.before, state.after};
      if (random() % 100 == 0) throw IoError("fragile", "can't write", EIO);
    };
    device.before_each_flush = [&] {
      if (random() % 5 != 0) return;
      device.file.fail_to_flush(random);
      throw IoError("fragile", "can't flush", EIO);
    };
    use(device);
    state.file = device.file;
    if (at_kill) state = *at_kill;
  }

  void use(FaultyDevice& device) try {
    // As Flash does when it opens a file.
    device.flush();
    device.file.evict_clean_pages();
    BareStore store(device);
    const Model found = store.all();
    ASSERT_TRUE(found == state.before || found == state.after);
    state.before = state.after = found;
    for (std::uint64_t writes = random() % 8; writes != 0; --writes) write_to(store);
  } catch (const IoError&) {
    ++failures;
  }

  void write_to(BareStore& store) try {
    RandomWrite write(random, 20, 13);
    apply_to(state.after, write.changes);
    store.write(write.changes);
    state.before = state.after;
    ++acknowledged;
  } catch (const IoError& error) {
    const bool is_in_doubt = error.cause().ends_with("may yet be found in the file");
    if (!is_in_doubt) state.after = state.before;
    in_doubt += is_in_doubt;
    throw;
  }

  Random random;
  State state{};
  unsigned acknowledged = 0;
  unsigned failures = 0;
  unsigned in_doubt = 0;
};

TEST(Journal, KeepsEveryAcknowledgedWriteAndNoFailedOneOnAFailingDisk) {
  for (std::uint64_t seed = 0; seed < soak_or(100, 1); ++seed) {
    FailingDisk run{Random(seed)};
    for (int i = 0; i < 300 && !HasFailure(); ++i) run.open_and_write();
    EXPECT_GT(run.acknowledged, 100U);
    EXPECT_GT(run.failures, 100U);
    EXPECT_GT(run.in_doubt, 0U);
  }
}

// Linux does not evict a page that some process has mapped.
TEST(Journal, OutlivesAFailedFlushWhosePagesStayInTheCache) {
  Random random(2);
  for (int time = 0; time < 20; ++time) {
    FaultyDevice device;
    {
      BareStore store(device);
      store.write(Change::put("before", "1"));
      device.before_each_flush = [&, has_failed = false]() mutable {
        if (std::exchange(has_failed, true)) return;
        device.file.fail_to_flush(random);
        throw IoError("fragile", "can't flush", EIO);
      };
      EXPECT_THROW(store.write(Change::put("unlucky", std::string(20'000, 'x'))), IoError);
    }
    BareStore(device).write(Change::put("after", "3"));
    FaultyDevice rebooted(device.file.after_power_cut(random));
    EXPECT_EQ(BareStore(rebooted).all(), (Model{{"before", "1"}, {"after", "3"}}));
  }
}

TEST(Journal, SurvivesAPowerCutWhileItsFileIsMade) {
  Random random(1);
  FaultyDevice device;
  device.before_each_step = [&] {
    for (int i = 0; i < 50; ++i) {
      FaultyDevice rebooted(device.file.after_power_cut(random));
      BareStore store(rebooted);
      store.write(Change::put("key", "value"));
      EXPECT_EQ(store.all(), (Model{{"key", "value"}}));
    }
  };
  const BareStore store(device);
}

std::size_t live_bytes_of(const Model& model) {
  std::size_t bytes = 0;
  for (const auto& [key, value] : model) bytes += 8 + key.size() + value.size();
  return bytes;
}

TEST(Journal, KeepsItsFileWithinTwiceTheLiveData) {
  constexpr std::size_t kSlack = 32 * BareStore::kSegmentBlocks * FaultyDevice::kBlock;
  FaultyDevice device;
  BareStore store(device);
  Random random(4);
  Model model;
  std::size_t asked = 0;
  const auto write = [&](Change change) {
    store.write(change);
    apply_to(model, {&change, 1});
    asked += 1 + change.value.size() / FaultyDevice::kBlock;
    ASSERT_LE(device.bytes(), 2 * live_bytes_of(model) + kSlack);
  };
  // Cold data at the log's start, hot data behind it, one huge record, and then less and less.
  for (int i = 0; i < 150; ++i) write(Change::put(std::to_string(i), random_bytes(random, 8000)));
  for (int i = 0; i < 600; ++i)
    write(Change::put(std::to_string(random() % 10), random_bytes(random, 8000)));
  EXPECT_LT(device.blocks_written, 4 * asked);
  for (int i = 0; i < 3; ++i) write(Change::put("huge", random_bytes(random, 1'500'000)));
  EXPECT_EQ(store.all(), model);
  write(Change::erase("huge"));
  for (int i = 149; i >= 20; --i) write(Change::erase(std::to_string(i)));
  EXPECT_EQ(store.all(), model);
  write(Change::clear());
}

TEST(Journal, LosesNothingOnAFullDiskAndCanBeEmptied) {
  FaultyDevice device;
  device.capacity = 1 << 20;
  Random random(5);
  Model model;
  const auto fill = [&](BareStore& store) {
    try {
      for (;;) {
        const std::pair<const std::string, std::string> entry{random_bytes(random, 8),
                                                              random_bytes(random, 3000)};
        store.write(Change::put(entry.first, entry.second));
        model.insert(entry);
      }
    } catch (const DiskFullError&) {
      EXPECT_GT(live_bytes_of(model), device.capacity * 3 / 4);
    }
  };
  for (int time = 0; time < 2; ++time) {
    BareStore store(device);
    EXPECT_EQ(store.all(), model);
    fill(store);
    EXPECT_EQ(store.all(), model);
    for (; model.size() > 10; model.erase(model.begin()))
      store.write(Change::erase(model.begin()->first));
    fill(store);
  }
}

/// Until the disk is full. Gives how many fit.
int fill_up(BareStore& store) {
  for (int count = 0;; ++count) try {
      store.write(Change::put(std::to_string(count), std::string(3000, 'v')));
    } catch (const DiskFullError&) {
      return count;
    }
}

TEST(Journal, NamesTheRecordThatHoldsCompactionUpAndLetsItGo) {
  for (const Change& remedy : {Change::erase("large\n"), Change::clear()}) {
    FaultyDevice device;
    device.capacity = 1 << 20;
    BareStore store(device);
    store.write(Change::put("large\n", std::string(200'000, 'v')));
    const int count = fill_up(store);
    const auto erase_all = [&] {
      for (int i = 0; i < count; ++i) store.write(Change::erase(std::to_string(i)));
    };
    EXPECT_THAT(thrown_by<DiskFullError>(erase_all).cause(),
                HasSubstr(R"(the 200000 bytes of the key "large\x0a")"));
    store.write(remedy);
    erase_all();
    EXPECT_GT(fill_up(store), count);
  }
}

TEST(Journal, HasRoomAtOnceAfterAClear) {
  FaultyDevice device;
  device.capacity = 200'000;
  BareStore store(device);
  fill_up(store);
  store.write(Change::clear());
  EXPECT_NO_THROW(store.write(Change::put("key", std::string(50'000, 'v'))));
}

TEST(Journal, DoesNotRewriteAFullDiskForEachWrite) {
  FaultyDevice device;
  device.capacity = 4 << 20;
  BareStore store(device);
  fill_up(store);
  const std::size_t before = device.blocks_written;
  for (int i = 0; i < 20; ++i) {
    store.write(Change::erase(std::to_string(i * 50)));
    try {
      store.write(Change::put("new " + std::to_string(i), std::string(3000, 'v')));
    } catch (const DiskFullError& error) {
      EXPECT_EQ(error.code(), ENOSPC);
    }
  }
  EXPECT_LT(device.blocks_written - before, 8 * device.capacity / FaultyDevice::kBlock);
}

TEST(Journal, OnlyReadsAfterTheDriveHasFailed) {
  FaultyDevice device;
  BareStore store(device);
  store.write(Change::put("key", "old"));
  device.before_each_step = [] { throw DiskFullError("fragile", "full after all", ENOSPC); };
  try {
    store.write(Change::put("key", "new"));
    ADD_FAILURE();
  } catch (const IoError& error) {
    EXPECT_TRUE(typeid(error) == typeid(IoError)) << "it must not promise that nothing has changed";
  }
  device.before_each_step = [] {};
  EXPECT_THROW(store.write(Change::put("key", "newer")), IoError);
  EXPECT_EQ(store.get("key"), "old");
}

TEST(Journal, FindsAValueThatIsMovedWhileItIsRead) {
  FaultyDevice device;
  BareStore store(device);
  store.write(Change::put("key", "value"));
  device.before_a_read = [&] {
    for (int i = 0; i < 100; ++i) store.write(Change::put("other", std::string(4000, 'x')));
  };
  EXPECT_EQ(store.get("key"), "value");
  EXPECT_GT(store.log().start(), device.bytes());
}

}  // namespace
}  // namespace caper::test
