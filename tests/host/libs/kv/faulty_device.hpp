#pragma once

#include "host/libs/kv/fetch.hpp"
#include "host/libs/kv/journal.hpp"
#include "tests/host/libs/kv/page_cache.hpp"

namespace caper::test {

/// A drive in memory that can tell what a power cut might leave of it.
class FaultyDevice final : public kv::detail::Device {
 public:
  static constexpr std::size_t kBlock = Flash::kBlockBytes;

  explicit FaultyDevice(std::string image = {}) : file(std::move(image)) {}

  [[nodiscard]] std::string name() const override { return "fragile"; }
  [[nodiscard]] std::uint64_t bytes() const override { return file.bytes().size(); }

  void resize(std::uint64_t blocks) override {
    if (blocks * kBlock > capacity) throw DiskFullError(name(), "full", ENOSPC);
    before_each_step();
    file.resize(blocks * kBlock);
  }

  void read(std::span<const Extent> extents) override {
    if (before_a_read) std::exchange(before_a_read, nullptr)();
    for (const auto& [first, into] : extents) {
      if (first * kBlock + into.size() > bytes()) throw IoError(name(), "past the end", ERANGE);
      file.bytes().copy(reinterpret_cast<char*>(into.data()), into.size(), first * kBlock);
    }
  }

  void write(std::span<const Extent> extents, bool then_flush) override {
    for (const auto& [first, from] : extents) {
      for (std::size_t done = 0; done < from.size(); done += kBlock) {
        before_each_step();
        const std::size_t at = first * kBlock + done;
        if (at >= bytes()) throw IoError(name(), "past the end", ERANGE);
        file.write(at, {reinterpret_cast<const char*>(&from[done]), kBlock});
        ++blocks_written;
      }
    }
    if (!then_flush) return;
    before_each_step();
    before_each_flush();
    file.flush();
  }

  PageCache file;
  std::function<void()> before_each_flush = [] {};
  std::function<void()> before_each_step = [] {};
  std::function<void()> before_a_read;
  std::size_t capacity = SIZE_MAX;
  std::size_t blocks_written = 0;
};

/// A durable store without its cards or its cache, and with segments so small that it soon
/// compacts.
class BareStore {
 public:
  static constexpr std::uint32_t kSegmentBlocks = 2;

  explicit BareStore(FaultyDevice& device) : journal_(device, contents_, kSegmentBlocks) {}

  void write(std::span<kv::Change> changes) {
    std::vector<kv::detail::PreparedChange> prepared = contents_.prepare(changes);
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
