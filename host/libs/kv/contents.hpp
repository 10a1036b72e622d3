#pragma once

#include <mutex>

#include "host/libs/kv/index.hpp"
#include "host/libs/kv/value_cache.hpp"

namespace caper::kv::detail {

/// What a change needs of memory, got before anything is changed.
struct PreparedChange {
  std::uint64_t hash = 0;
  Owned<Node> node;
};

/// All of a store that is in memory. Hold `mutex` for its members and for apply().
class Contents {
 public:
  /// With no cache, values lie in their nodes.
  Contents(const HashSeed& seed, std::optional<std::size_t> cache_bytes)
      : cache(cache_bytes.value_or(0), reclaimer), index(seed, reclaimer), cached_(cache_bytes) {}

  /// Refuses a change past the limits.
  [[nodiscard]] std::vector<PreparedChange> prepare(std::span<const Change> changes) const;
  void apply(std::span<Change> changes, std::span<PreparedChange> prepared);
  /// Waits, without the mutex, for as long as slow jobs keep too much memory from being freed.
  void wait_for_readers();

  [[nodiscard]] std::uint64_t data_bytes() const { return data_bytes_; }

  mutable std::mutex mutex;
  EpochReclaimer reclaimer;
  ValueCache cache;
  Index index;

 private:
  void apply(Change& change, PreparedChange& prepared);

  bool cached_;
  std::uint64_t data_bytes_ = 0;
};

}  // namespace caper::kv::detail
