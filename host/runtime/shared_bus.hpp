#pragma once

#include <mutex>

#include "psl_model/coherence/capp.hpp"

namespace caper::runtime {

/// The coherence bus of a process, whose cards each have a thread and may come at any moment.
class SharedBus final : public psl::CoherenceBus {
 public:
  void lock() override { turn_.lock(); }
  void unlock() override { turn_.unlock(); }

 private:
  std::mutex turn_;
};

}  // namespace caper::runtime
