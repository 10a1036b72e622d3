#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "psl_model/interface/guard.hpp"

namespace caper::tensor::core {

/// Host threads that share the arithmetic with the card's, which meanwhile moves other tiles.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { resize(1); }

  /// The caller counts as one.
  void resize(unsigned threads);
  [[nodiscard]] int size() const { return static_cast<int>(workers_.size()) + 1; }

  /// Has `work` called once for each part, by the time that finish() returns.
  void start(int parts, std::function<void(int)> work);
  void finish();

  /// From now on all work runs under this guard, or under none.
  void use(psl::Guard guard) {
    guard_ = guard;
    faulted_ = false;
  }
  [[nodiscard]] bool is_guarded() const { return guard_ != nullptr; }
  /// On the caller's thread. At a bad address it is left half done, and whatever it owns is leaked.
  /// So no more work is begun until the next use().
  template <typename Work>
  void run_guarded(Work work) {
    if (guard_ == nullptr) return work();
    if (faulted_) return;
    if (!guard_([](void* erased) { (*static_cast<Work*>(erased))(); }, &work)) faulted_ = true;
  }
  [[nodiscard]] bool faulted() const { return faulted_; }

 private:
  static constexpr int kStopped = -1;

  void worker_loop();
  bool run_one_part();

  std::vector<std::thread> workers_;
  std::function<void(int)> work_;
  int parts_ = 0;
  psl::Guard guard_ = nullptr;
  std::atomic<bool> faulted_ = false;
  std::atomic<int> starters_core_ = -1;
  alignas(64) std::atomic<int> untaken_ = 0;
  alignas(64) std::atomic<int> unfinished_ = 0;
};

}  // namespace caper::tensor::core
