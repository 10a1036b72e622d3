#pragma once

#include <mutex>

#include "host/libs/kv/index.hpp"
#include "host/libs/kv/value_cache.hpp"

namespace caper::kv::detail {

/// What a change needs of memory, got before anything is changed.
struct Prepared {
  std::uint64_t hash = 0;
  Owned<Node> node;
};

/// All of a store that is in memory. Hold `mutex` for its members and for apply().
class Contents {
 public:
  /// With no cache, values lie in their nodes.
  Contents(const HashSeed& seed, std::optional<std::size_t> cache_bytes)
      : cache(cache_bytes.value_or(0), readers), index(seed, readers), cached_(cache_bytes) {}

  /// Refuses a change past the limits.
  [[nodiscard]] std::vector<Prepared> prepare(std::span<const Change> changes) const;
  void apply(std::span<Change> changes, std::span<Prepared> prepared);
  /// Waits, without the mutex, for as long as slow jobs keep too much memory from being freed.
  void let_readers_catch_up();

  [[nodiscard]] std::uint64_t data_bytes() const { return data_bytes_; }

  mutable std::mutex mutex;
  Readers readers;
  ValueCache cache;
  Index index;

 private:
  void apply(Change& change, Prepared& prepared);

  bool cached_;
  std::uint64_t data_bytes_ = 0;
};

}  // namespace caper::kv::detail
