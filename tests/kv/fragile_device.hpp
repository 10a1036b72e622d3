#pragma once

#include "kv/fetch.hpp"
#include "kv/journal.hpp"
#include "support.hpp"

namespace caper::test {

/// A drive in memory that can tell what a power cut might leave of it.
class FragileDevice final : public kv::detail::Device {
 public:
  static constexpr std::size_t kBlock = Flash::kBlockBytes;

  explicit FragileDevice(std::string image = {}) : now_(image), flushed_(std::move(image)) {}

  [[nodiscard]] std::string name() const override { return "fragile"; }
  [[nodiscard]] std::uint64_t bytes() const override { return now_.size(); }

  void resize(std::uint64_t blocks) override {
    if (blocks * kBlock > capacity) throw DiskFullError(name(), "full", ENOSPC);
    before_each_step();
    now_.resize(blocks * kBlock);
    sizes_.push_back(now_.size());
  }

  void read(std::span<const Extent> extents) override {
    if (before_a_read) std::exchange(before_a_read, nullptr)();
    for (const auto& [first, into] : extents) {
      if (first * kBlock + into.size() > now_.size()) throw IoError(name(), "past the end", ERANGE);
      now_.copy(reinterpret_cast<char*>(into.data()), into.size(), first * kBlock);
    }
  }

  void write(std::span<const Extent> extents, bool then_flush) override {
    for (const auto& [first, from] : extents) {
      for (std::size_t done = 0; done < from.size(); done += kBlock) {
        before_each_step();
        const std::size_t at = first * kBlock + done;
        if (at >= now_.size()) throw IoError(name(), "past the end", ERANGE);
        unflushed_.emplace_back(at,
                                std::string(reinterpret_cast<const char*>(&from[done]), kBlock));
        now_.replace(at, kBlock, unflushed_.back().second);
        ++blocks_written;
      }
    }
    if (!then_flush) return;
    before_each_step();
    flushed_ = now_;
    unflushed_.clear();
    sizes_.clear();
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

  std::function<void()> before_each_step = [] {};
  std::function<void()> before_a_read;
  std::size_t capacity = SIZE_MAX;
  std::size_t blocks_written = 0;

 private:
  std::string now_;
  std::string flushed_;
  std::vector<std::pair<std::size_t, std::string>> unflushed_;
  std::vector<std::size_t> sizes_;
};

/// A durable store without its cards or its cache, and with segments so small that it soon
/// compacts.
class BareStore {
 public:
  static constexpr std::uint32_t kSegmentBlocks = 2;

  explicit BareStore(FragileDevice& device) : journal_(device, contents_, kSegmentBlocks) {}

  void write(std::span<kv::Change> changes) {
    std::vector<kv::detail::Prepared> prepared = contents_.prepare(changes);
    journal_.write(changes, prepared);
  }
  void write(kv::Change change) { write({&change, 1}); }

  std::string get(const std::string& key) {
    std::string value(contents_.index.find(contents_.index.hash_of(key), key)->value_size, '\0');
    caper_kv_lookup lookup{key.data(),
                           value.data(),
                           static_cast<std::uint32_t>(key.size()),
                           static_cast<std::uint32_t>(value.size()),
                           0,
                           CAPER_KV_ELSEWHERE};
    kv::detail::fetch_values({&lookup, 1}, contents_, journal_.log());
    return value;
  }

  Model all() {
    Model model;
    for (const std::string& key : contents_.index.scan(0, SIZE_MAX).keys) model[key] = get(key);
    return model;
  }

  [[nodiscard]] const kv::detail::Log& log() const { return journal_.log(); }

 private:
  kv::detail::Contents contents_{{1, 2}, 0};
  kv::detail::Journal journal_;
};

}  // namespace caper::test
