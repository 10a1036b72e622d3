#pragma once

#include <mutex>

#include "psl/capp.hpp"

namespace caper::runtime {

/// The fabric of a process with several cards, each on its own thread.
class SharedFabric final : public psl::Fabric {
 public:
  void lock() override { turn_.lock(); }
  void unlock() override { turn_.unlock(); }

 private:
  std::mutex turn_;
};

}  // namespace caper::runtime
