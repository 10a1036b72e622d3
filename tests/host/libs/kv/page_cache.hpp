#pragma once

#include "tests/host/libs/kv/support.hpp"

namespace caper::test {

/// A file on a disk, behind a page cache that behaves as Linux's does. A copy is what a kill
/// leaves.
class PageCache {
 public:
  static constexpr std::size_t kBlock = Flash::kBlockBytes;

  explicit PageCache(std::string image = {}) : now_(image), flushed_(std::move(image)) {}

  /// What reads see.
  [[nodiscard]] const std::string& bytes() const { return now_; }

  void resize(std::size_t size) {
    now_.resize(size);
    sizes_.push_back(size);
  }

  void write(std::size_t at, std::string_view block) {
    now_.replace(at, kBlock, block);
    unflushed_.emplace_back(at, block);
  }

  /// Only dirty pages are written.
  void flush() {
    for (const std::size_t size : std::exchange(sizes_, {})) flushed_.resize(size);
    for (const auto& [at, bytes] : std::exchange(unflushed_, {})) {
      if (at < now_.size()) flushed_.replace(at, kBlock, now_, at, kBlock);
    }
  }

  /// The pages are clean now, and still read as they did.
  void fail_to_flush() { unflushed_.clear(); }
  /// The same, but anything may have reached the disk.
  void fail_to_flush(Random& random) {
    flushed_ = after_power_cut(random);
    fail_to_flush();
  }

  void evict_clean_pages() {
    std::string cached = std::exchange(now_, flushed_);
    for (const std::size_t size : sizes_) now_.resize(size);
    for (const auto& [at, bytes] : unflushed_) {
      if (at < now_.size()) now_.replace(at, kBlock, cached, at, kBlock);
    }
  }

  /// Each unflushed block is lost, kept or torn, in any order, and so is each change of size.
  std::string after_power_cut(Random& random) const {
    constexpr std::size_t kSector = 512;
    std::string image = flushed_;
    for (const std::size_t size : sizes_) {
      if (random() % 4 != 0) image.resize(size);
    }
    auto blocks = unflushed_;
    std::ranges::shuffle(blocks, random);
    const std::uint64_t one_harmed_in = 2 + random() % 8;
    for (const auto& [at, bytes] : blocks) {
      const bool whole = random() % one_harmed_in != 0;
      if (at >= image.size() || (!whole && random() % 2 == 0)) continue;
      for (std::size_t sector = 0; sector < kBlock; sector += kSector) {
        const std::uint64_t fate = whole ? 0 : random() % 3;
        if (fate == 0) image.replace(at + sector, kSector, bytes, sector, kSector);
        // Junk in a file's very first block could not be told from someone else's file.
        if (fate == 1 && image.size() > kBlock)
          image.replace(at + sector, kSector, random_bytes(random, kSector));
      }
    }
    return image;
  }

 private:
  std::string now_;
  std::string flushed_;
  std::vector<std::pair<std::size_t, std::string>> unflushed_;
  std::vector<std::size_t> sizes_;
};

}  // namespace caper::test
