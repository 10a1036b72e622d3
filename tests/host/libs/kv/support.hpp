#pragma once

#include <sys/resource.h>

#include <caper/kv.hpp>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <random>

#include "tests/host/api/support.hpp"

namespace caper::test {

namespace fs = std::filesystem;
using Model = std::map<std::string, std::string>;
using Random = std::mt19937_64;

inline const CardOptions kFast{.speed = Speed::Fast};

inline std::string random_bytes(Random& random, std::size_t size) {
  std::string bytes(size + sizeof(std::uint64_t), '\0');
  for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

/// Small ones are the commonest, and each power of two up to 2^bits is as likely as the next.
inline std::size_t random_size(Random& random, unsigned bits) {
  return random() % ((std::size_t{1} << random() % (bits + 1)) + 1);
}

inline Model contents_of(const kv::Store& store) {
  Model found;
  store.for_each([&](std::string_view key, std::string_view value) {
    EXPECT_TRUE(found.emplace(key, value).second);
  });
  return found;
}

inline void apply_to(Model& model, std::span<const kv::Change> changes) {
  for (const kv::Change& change : changes) {
    if (change.kind == kv::Change::Kind::Put) model[std::string(change.key)] = change.value;
    if (change.kind == kv::Change::Kind::Erase) model.erase(std::string(change.key));
    if (change.kind == kv::Change::Kind::Clear) model.clear();
  }
}

/// A few random changes to a small set of keys.
struct RandomWrite {
  RandomWrite(Random& random, unsigned keys, unsigned value_bits) {
    for (std::size_t count = 1 + random_size(random, 3); count != 0; --count) {
      const std::uint64_t number = random() % keys;
      const std::string& key =
          bytes.emplace_back(std::string(number % 7 * number % 200, '\0') + std::to_string(number));
      const std::uint64_t kind = random() % 400;
      changes.push_back(kind == 0 ? kv::Change::clear()
                        : kind < 100
                            ? kv::Change::erase(key)
                            : kv::Change::put(key, bytes.emplace_back(random_bytes(
                                                       random, random_size(random, value_bits)))));
    }
  }

  std::deque<std::string> bytes;
  std::vector<kv::Change> changes;
};

/// A file's name in a folder of its own.
class ScratchFile {
 public:
  ScratchFile() {
    std::string folder = testing::TempDir() + "caper's store XXXXXX";
    path_ = fs::path(mkdtemp(folder.data())) / "data";
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { fs::remove_all(path_.parent_path()); }

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] std::string bytes() const {
    std::string all(fs::file_size(path_), '\0');
    std::ifstream(path_).read(all.data(), static_cast<std::streamsize>(all.size()));
    return all;
  }
  void replace(std::string_view bytes) const { std::ofstream(path_) << bytes; }
  void overwrite(std::size_t at, std::string_view bytes) const {
    std::fstream(path_).seekp(static_cast<std::streamoff>(at)) << bytes;
  }
  [[nodiscard]] kv::Store open(std::size_t cache_bytes = 1 << 20) const {
    return kv::Store({.card = kFast, .file = path_, .cache_bytes = cache_bytes});
  }

 private:
  fs::path path_;
};

/// Stands for a full disk: no file of this process may grow past so many bytes.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

}  // namespace caper::test
