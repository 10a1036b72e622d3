// Runs an AFU's jobs from a unit test. It fails by throwing, which GoogleTest and its kin report.
// For one thread at a time.
#pragma once

#include <caper/queue.hpp>

#pragma GCC visibility push(default)
namespace caper {

/// Owns a card with the AFU attached. Give `options` a chaos_seed to test it under chaos.
class TestBench {
 public:
  explicit TestBench(const std::string& afu, const CardOptions& options = {})
      : card_(afu, options), context_(card_.attach()), queue_(context_) {}

  /// Blocks, and gives the finished job. Throws TimeoutError if it takes more than `limit`, in
  /// every run alike; AfuError, for a broken rule too; and JobError. After the first two the AFU
  /// is attached afresh, so nothing is ever left running.
  template <JobLayout Job>
  Job run(const Job& job, Cycles limit) {
    return std::bit_cast<Job>(run_words(std::bit_cast<detail::JobWords>(job), limit));
  }

  /// Of the last job that finished.
  [[nodiscard]] const Statistics& statistics() const { return statistics_; }
  /// For the AFU's registers and events.
  Context& context() { return context_; }

 private:
  detail::JobWords run_words(const detail::JobWords& job, Cycles limit);

  Card card_;
  Context context_;
  Queue queue_;
  Statistics statistics_;
};

}  // namespace caper
#pragma GCC visibility pop
