// Runs plans: each run of the card's steps as one list, and the rest on the calling thread.
#pragma once

#include "host/libs/graph/heap.hpp"
#include "host/libs/graph/plan/plan.hpp"

namespace caper::graph::detail {

class Runner {
 public:
  explicit Runner(tensor::Options options);

  /// It is opened anew after a run that was cancelled.
  tensor::Accelerator& card();
  [[nodiscard]] const std::string& afu() const { return afu_; }
  [[nodiscard]] Statistics statistics() const;

  /// Gives all but the outputs' names.
  Result run(Plan& plan, const RunRequest& request, const RunOptions& options, Heap& heap);

 private:
  class Run;

  /// Closing the card is what stops a job.
  void close_card();

  tensor::Options options_;
  std::shared_ptr<std::byte> arena_;
  Index arena_bytes_ = 0;
  /// After the arena, so that it stops first.
  std::optional<tensor::Accelerator> card_;
  std::string afu_;
  /// Asking again as a run begins would wait for the card to wake.
  std::optional<Statistics> after_last_run_;
  Statistics of_closed_cards_;
};

}  // namespace caper::graph::detail
