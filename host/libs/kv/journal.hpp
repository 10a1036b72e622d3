#pragma once

#include <condition_variable>

#include "host/libs/kv/compaction_policy.hpp"
#include "host/libs/kv/contents.hpp"
#include "host/libs/kv/live_records.hpp"

namespace caper::kv::detail {

/// Applies every record of the log. The cache stays empty.
void replay(const Log& log, Contents& contents);

/// Makes a store's changes durable before they reach its contents, and keeps the log compact. A
/// node's `host_word` is the position of its record.
///
/// Of the threads that wait to write, one leads: it commits for all of them, and it alone changes
/// the log and the index.
class Journal {
 public:
  /// Fills the contents from the device.
  Journal(Device& device, Contents& contents, std::uint32_t segment_blocks = kSegmentBlocks);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  void write(std::span<Change> changes, std::span<PreparedChange> prepared);

  [[nodiscard]] const Log& log() const { return log_; }
  [[nodiscard]] std::uint64_t commits() const { return commits_; }

 private:
  struct Write {
    std::span<Change> changes;
    std::span<PreparedChange> prepared;
    std::exception_ptr error{};
    bool done = false;
  };
  using Group = std::span<Write* const>;

  struct SpaceNeeded {
    std::uint64_t bytes = 0;
    bool puts = false;
    bool clears = false;
    std::vector<const Node*> erased;
  };

  /// For work that leaves the device in doubt if it fails.
  template <typename Work>
  void guarded(Work work) try {
    work();
  } catch (const DiskFullError& error) {
    // As on a file system that copies on write. That type would promise that nothing has changed.
    failure_ = std::make_exception_ptr(IoError(error));
    std::rethrow_exception(failure_);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }

  void commit_as_leader(Group group) noexcept;
  void write_group(Group group);
  [[nodiscard]] SpaceNeeded space_needed_by(Group group) const;
  [[nodiscard]] CompactionPolicy policy() const;
  [[nodiscard]] LiveRecords live_records_of(std::uint64_t bytes);
  bool has_room(std::uint64_t bytes, std::uint64_t spare);
  /// Gives the segments that are to stay free. Throws DiskFullError.
  std::uint64_t make_room(const SpaceNeeded& needed);
  /// Gives the new position of the live records.
  Position make_durable(const LiveRecords& live_records, Group group);
  /// The log's header is still to be written.
  void commit(const LiveRecords& live_records, Group group);
  /// False if there is nothing to compact, or no room to move `obstacle`.
  bool compact_a_step(const Node** obstacle = nullptr);
  void keep_compact(std::uint64_t debt);

  Contents& contents_;
  Log log_;
  std::atomic<std::uint64_t> commits_ = 0;
  /// Once set, what is on the device is in doubt, and nothing more is written.
  std::exception_ptr failure_;
  /// What a whole pass on a full disk could not free: the padding of its own commits.
  std::uint64_t lasting_dead_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable group_done_;
  std::vector<Write*> waiting_;
  bool has_leader_ = false;
};

}  // namespace caper::kv::detail
