// A real store on a failing disk. This program's own pwrite, fdatasync and posix_fadvise stand in
// for the C library's, and keep a real file as the page cache would show it.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>

#include "tests/host/libs/kv/page_cache.hpp"

namespace caper::test {
namespace {

struct MockedDisk {
  PageCache file{};
  unsigned failing_flush = 0;
  unsigned flushes = 0;
  /// From that flush on, so that the store can't undo its write either.
  bool refuses_writes = false;
};

std::mutex disk_mutex;
MockedDisk* mocked_disk = nullptr;

/// Gives what `work` does, or nothing if there is no mock.
std::optional<int> on_mocked_disk(int file, const std::function<int(MockedDisk&)>& work) {
  const std::lock_guard lock(disk_mutex);
  if (mocked_disk == nullptr) return {};
  mocked_disk->file.resize(static_cast<std::size_t>(lseek(file, 0, SEEK_END)));
  return work(*mocked_disk);
}

void mock(MockedDisk* disk) {
  const std::lock_guard lock(disk_mutex);
  mocked_disk = disk;
}

TEST(StoreFile, KeepsWhatItAcknowledgedWhicheverFlushFails) {
  for (unsigned first = 0; first < 12; ++first) {
    const ScratchFile file;
    MockedDisk disk{.failing_flush = first};
    mock(&disk);
    Model acknowledged;
    for (const char* key : {"a", "b", "c", "d", "e"}) try {
        const std::string value(30'000, *key);
        kv::Store store = file.open();
        store.put(key, value);
        acknowledged[key] = value;
      } catch (const IoError& error) {
        EXPECT_EQ(error.code(), EIO);
        const std::lock_guard lock(disk_mutex);
        disk.refuses_writes = false;
      }
    mock(nullptr);
    EXPECT_GT(disk.flushes, first);
    EXPECT_GE(acknowledged.size(), 3U);
    Random random(first);
    file.replace(disk.file.after_power_cut(random));
    EXPECT_TRUE(std::ranges::includes(contents_of(file.open()), acknowledged)) << first;
  }
}

}  // namespace
}  // namespace caper::test

using caper::test::MockedDisk;
using caper::test::on_mocked_disk;
using caper::test::PageCache;

extern "C" {

[[gnu::visibility("default")]] ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) {
  const std::optional<int> result = on_mocked_disk(file, [&](MockedDisk& disk) {
    errno = EIO;
    if (disk.refuses_writes) return -1;
    for (size_t done = 0; done < size; done += PageCache::kBlock) {
      disk.file.write(static_cast<size_t>(at) + done,
                      {static_cast<const char*>(bytes) + done, PageCache::kBlock});
    }
    return 0;
  });
  return result == -1 ? -1 : syscall(SYS_pwrite64, file, bytes, size, at);
}

[[gnu::visibility("default")]] int fdatasync(int file) {
  const std::optional<int> result = on_mocked_disk(file, [](MockedDisk& disk) {
    const bool fails = disk.flushes++ == disk.failing_flush;
    disk.refuses_writes |= fails;
    fails ? disk.file.fail_to_flush() : disk.file.flush();
    errno = EIO;
    return fails ? -1 : 0;
  });
  return result ? *result : static_cast<int>(syscall(SYS_fdatasync, file));
}

[[gnu::visibility("default")]] int posix_fadvise(int file, off_t at, off_t size,
                                                 int advice) noexcept {
  on_mocked_disk(file, [&](MockedDisk& disk) {
    if (advice != POSIX_FADV_DONTNEED || at != 0 || size != 0) return 0;
    disk.file.evict_clean_pages();
    syscall(SYS_pwrite64, file, disk.file.bytes().data(), disk.file.bytes().size(), 0);
    return 0;
  });
  return 0;
}

}  // extern "C"
