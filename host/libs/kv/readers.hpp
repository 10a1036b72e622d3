#pragma once

#include <caper/queue.hpp>
#include <deque>
#include <map>

#include "host/libs/kv/node.hpp"

namespace caper::kv::detail {

/// The jobs that may be reading the index, and the memory that has to outlast them.
class Readers {
 public:
  /// Counts up with each job that enters.
  using Ticket = std::uint64_t;
  using Job = Future<caper_kv_job>;

  /// Before the job is told where the table is.
  Ticket enter();
  /// So that its end is noticed even if nobody waits for it.
  void watch(Ticket ticket, const Job& job);
  void leave(Ticket ticket);

  /// Frees a block that the index no longer leads to, once the jobs of this moment have ended.
  void retire(Owned<void> block, std::size_t bytes);
  /// Forgets the jobs that have ended, and frees what they kept.
  void sweep();

  [[nodiscard]] Ticket next_ticket() const { return next_; }
  [[nodiscard]] bool any_before(Ticket ticket) const {
    return !jobs_.empty() && jobs_.begin()->first < ticket;
  }
  [[nodiscard]] std::size_t retired_bytes() const { return retired_bytes_; }

 private:
  struct Retired {
    Ticket before;
    Owned<void> block;
    std::size_t bytes;
  };

  Ticket next_ = 0;
  std::map<Ticket, std::optional<Job>> jobs_;
  std::deque<Retired> retired_;
  std::size_t retired_bytes_ = 0;
};

}  // namespace caper::kv::detail
