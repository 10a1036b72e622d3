#pragma once

#include <deque>

#include "afu/tensor/work/work.hpp"

namespace caper::tensor::core {

/// An operation's arithmetic in the program's memory, for fast speed. The host's threads do it in
/// parts that suit their caches, and meanwhile the card's only times the scratchpad's tiles. No
/// result depends on how an operation is cut, so the bits are the same.
class WholeOperation {
 public:
  explicit WholeOperation(ThreadPool& thread_pool) : thread_pool_(thread_pool) {}

  /// Sets the threads to work, unless it would not pay or the parts would need too much memory.
  /// `tiled` must be of `operation`, which must last until the thread pool has finished.
  [[nodiscard]] bool begin(const Operation& operation, const Plan& tiled);
  /// So many of the tiled plan's steps have been timed. A long operation is done in rounds that
  /// keep pace with those, so that it can be cancelled.
  void keep_up(Index steps) {
    while (round_ + 1 < rounds_ && steps >= (round_ + 1) * divide_up(tiled_steps_, rounds_))
      next_round();
  }
  /// False if it met a bad address.
  [[nodiscard]] bool end();

 private:
  /// Parts in a row: chains of a plan's steps, or the panels of a product's bands.
  struct Parts {
    Index first = 0;
    Index count = 0;
  };

  /// What one thread works with.
  struct alignas(128) Share {
    /// The first and the end of its parts in this round, 32 bits each. Others may take the last.
    std::atomic<std::uint64_t> untaken = 0;
    alignas(128) Workspace workspace;
    std::array<Buffer, kSlots> scratchpad;
    Stage stage;
    Slots held_in_place = 0;
    std::unique_ptr<Plan> plan;
    std::unique_ptr<Work> work;
  };

  [[nodiscard]] bool cut_product(const Plan& tiled);
  void next_round();
  Parts take(Share& from, bool is_own) const;
  void work_on(std::size_t number);
  void do_parts(Share& share, const Parts& parts) const;
  static void do_step(Share& share);

  ThreadPool& thread_pool_;
  std::deque<Share> shares_;
  const Operation* operation_ = nullptr;
  MachineConfig config_{Arguments{}};
  Index tiled_steps_ = 0;
  Index parts_ = 0;
  Index rounds_ = 0;
  Index round_ = 0;
  Index round_start_ = 0;
  Index threads_ = 1;  ///< That have parts of this round.
  /// How many parts a thread takes at once. They are all of one run.
  Index fewest_ = 1, most_ = 1, run_ = 1;
  /// Of a product.
  std::optional<Grid> panels_;
};

}  // namespace caper::tensor::core
