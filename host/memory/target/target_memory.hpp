#pragma once

#include <sys/uio.h>

#include <atomic>
#include <optional>

#include "host/memory/batched_memory.hpp"
#include "host/memory/target/batch_thread.hpp"
#include "host/memory/target/memory_map.hpp"
#include "host/memory/target/remote_cas.hpp"

namespace caper::memory {

struct AccessPolicy {
  bool may_stop = false;  ///< For atomics.
  bool may_query = true;  ///< As for a MemoryMap.
};

/// The memory of a process that knows nothing of the AFU, with that process's permissions.
class TargetMemory final : public BatchedMemory {
 public:
  /// One line of this process's, for a job, shows at this address, which no program can have.
  static constexpr psl::Address kOwnLine = 0xFFFF'8000'0000'0000;

  TargetMemory(const TargetProcess& process, AccessPolicy policy)
      : process_(process), map_(process, policy.may_query), owners_map_(process, policy.may_query) {
    if (policy.may_stop) remote_cas_.emplace(process, policy.may_query);
  }

  /// Only while the AFU doesn't use it.
  psl::Line& own_line() { return own_line_; }

  /// Why the job can't go on, or null: the target has gone, or an atomic was refused. Any thread
  /// may ask.
  [[nodiscard]] const std::string* trouble() const { return troubled_ ? &trouble_ : nullptr; }
  [[nodiscard]] bool has_lost_target() const { return lost_target_; }

  std::size_t transfer(const psl::Range& range) override;

 private:
  psl::Reach perform(std::span<Access> batch, std::size_t sent) override;
  bool permits_at_once(psl::Address address, bool store) override;
  bool may_send_ahead() override { return thread_.is_ready(); }
  void send_ahead(std::span<Access> batch) override { thread_.start(batch); }
  bool collect(std::span<Access> batch, bool may_wait) override;
  /// On either thread, but never on both at once.
  void perform_now(std::span<Access> batch);
  void perform_on_own_line(Access& access);
  bool may_write(psl::Address address);
  void add_to_store(std::span<std::byte> bytes, bool concurrent);
  /// Those that have been added, which lie in one page.
  bool store_parts(psl::Address address);
  bool store(psl::Address address, std::span<std::byte> bytes);
  /// Stores the first, with those that follow on from it in its page. Returns how many in all.
  std::size_t store_neighbours(std::span<Access> accesses);
  psl::Commit swap(const Access& expected, const Access& desired);
  bool is_resident(psl::Address address);
  void read_lines();
  /// Into `passes_`, up to the first line that fails. Returns how many that is.
  std::size_t read_twice(std::span<Access* const> reads);
  std::size_t store_rows(const psl::Range& range);
  bool check_target();
  void record_error(std::string words);

  const TargetProcess& process_;
  MemoryMap map_;
  MemoryMap owners_map_;  ///< For permits_at_once(), while `thread_` may be using the other.
  std::optional<RemoteCas> remote_cas_;
  psl::Line own_line_{};
  std::vector<Access*> reads_;
  std::vector<psl::Line> passes_;
  std::array<std::byte, std::size_t{1} << psl::kHostPageShift> stored_bytes_{};
  std::size_t stored_size_ = 0;
  std::vector<iovec> parts_;
  std::vector<iovec> remote_;
  bool reported_write_ = false;
  std::string trouble_;
  std::atomic<bool> troubled_{false};
  std::atomic<bool> lost_target_{false};
  BatchThread thread_{[this](std::span<Access> batch) { perform_now(batch); }};
};

}  // namespace caper::memory
