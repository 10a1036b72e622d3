#pragma once

#include <caper/queue.hpp>
#include <deque>
#include <map>

#include "host/libs/kv/node.hpp"

namespace caper::kv::detail {

/// The jobs that may be reading the index, and the memory that has to outlast them.
class EpochReclaimer {
 public:
  /// Counts up with each job that enters.
  using Epoch = std::uint64_t;
  using Job = Future<caper_kv_job>;

  /// Call it before the job is given the table's address.
  Epoch enter();
  /// So that its end is noticed even if nobody waits for it.
  void watch(Epoch epoch, const Job& job);
  void leave(Epoch epoch);

  /// Frees a block that the index no longer points to, once all current jobs have ended.
  void retire(Owned<void> block, std::size_t bytes);
  /// Forgets the jobs that have ended, and frees what they kept.
  void sweep();

  [[nodiscard]] Epoch next_epoch() const { return next_; }
  [[nodiscard]] bool any_before(Epoch epoch) const {
    return !jobs_.empty() && jobs_.begin()->first < epoch;
  }
  [[nodiscard]] std::size_t retired_bytes() const { return retired_bytes_; }

 private:
  struct Retired {
    Epoch before;
    Owned<void> block;
    std::size_t bytes;
  };

  Epoch next_ = 0;
  std::map<Epoch, std::optional<Job>> jobs_;
  std::deque<Retired> retired_;
  std::size_t retired_bytes_ = 0;
};

}  // namespace caper::kv::detail
