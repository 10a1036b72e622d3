#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

#include "host/runtime/request_source.hpp"

namespace caper::runtime {

/// Carries one request at a time from any host thread to the card's thread. While both are
/// running on their own cores, a round trip makes no system call.
class Mailbox final : public RequestSource {
 public:
  // Host side

  /// Blocks for the reply. It is EIO if the card has stopped.
  Reply call(const Request& request);
  /// True in a signal handler that has interrupted call(). Another call() would never end.
  [[nodiscard]] bool called_by_this_thread() const;
  void ask_to_stop() override;
  /// Safe in a signal handler. False if the card has not stopped within `limit`.
  bool await_stop(std::chrono::seconds limit);

  // Card side

  [[nodiscard]] bool has_pending() override {
    return posted_.load(std::memory_order_acquire) != taken_;
  }
  [[nodiscard]] bool stop_requested() const override { return (posted_.load() & kStopFlag) != 0; }
  const Request& request() override;
  [[nodiscard]] bool caller_shares_core() const override;
  void answer(const Reply& reply) override;
  void sleep(std::chrono::nanoseconds limit) override;
  void announce_stop();

 private:
  // Both counters step by two; the low bit is the flag.
  static constexpr std::uint32_t kStopFlag = 1;
  static constexpr std::uint32_t kStep = 2;

  Reply exchange(const Request& request);
  std::uint32_t await_answer(std::uint32_t before);

  std::mutex callers_;

  alignas(64) std::atomic<std::uint32_t> posted_{0};
  std::atomic<int> host_core_{-1};
  Request request_;

  alignas(64) std::atomic<std::uint32_t> answered_{0};
  Reply reply_;

  alignas(64) std::atomic<bool> host_asleep_{false};
  std::atomic<bool> card_asleep_{false};
  std::atomic<int> card_core_{-1};

  alignas(64) std::uint32_t taken_ = 0;
};

}  // namespace caper::runtime
