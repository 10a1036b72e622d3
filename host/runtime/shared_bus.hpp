#pragma once

#include <atomic>
#include <mutex>

#include "psl_model/coherence/capp.hpp"

namespace caper::runtime {

/// The coherence bus of a process, whose cards each have a thread and may come at any moment. Its
/// lock is biased: a card that is alone takes it with plain stores, and a second card pays for the
/// memory barrier that those leave out.
class SharedBus final : public psl::CoherenceBus {
 public:
  void join() override;
  void leave() override;
  void lock() override;
  void unlock() override;

 private:
  std::atomic<bool> is_biased_{false};
  std::atomic<bool> is_held_by_bias_{false};
  std::mutex turn_;
  bool is_held_in_turn_ = false;
  unsigned members_ = 0;
};

}  // namespace caper::runtime
