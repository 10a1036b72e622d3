#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "psl/descriptor.hpp"
#include "runtime/mailbox.hpp"
#include "runtime/simulation.hpp"

namespace caper::runtime {

/// A card with one AFU, simulated by a thread of this process. Thread-safe. Calls block for the
/// cycles they take, and throw Error: EIO if the AFU has halted, the card has stopped, or this is
/// a forked child of the process that made it.
class Card {
 public:
  /// What Linux lets a program set for an AFU.
  struct Settings {
    std::atomic<long> max_interrupts{psl::kMaxInterrupts};
    std::atomic<psl::Prefault> prefault{psl::Prefault::None};
  };

  explicit Card(CardConfig config);
  Card(const Card&) = delete;
  Card& operator=(const Card&) = delete;
  ~Card();

  [[nodiscard]] const std::string& name() const { return config_.name; }
  [[nodiscard]] const CardConfig& config() const { return config_; }
  Settings& settings() { return settings_; }

  /// Powers the AFU on at the first call. ENODEV if the link doesn't come up coherent.
  psl::Descriptor descriptor();
  /// Nothing if the descriptor has no such record within reach.
  std::optional<psl::ConfigurationRecord> record(std::uint64_t index);
  std::uint64_t read_descriptor_word(std::uint32_t offset);

  /// Takes the card's one context, or throws EBUSY. An AFU that has halted is powered on afresh.
  void claim();
  void release() noexcept { claimed_.store(false); }
  [[nodiscard]] bool claimed() const { return claimed_.load(); }

  void attach(const Attach& attach);
  /// When it returns, the AFU touches the program's memory no more.
  void detach() noexcept;
  /// `asker` is as for a Request.
  std::uint64_t access(const psl::MmioAccess& access, const Events* asker = nullptr);
  /// With the tail of a finished job run to its end.
  psl::Statistics statistics(const Events* asker = nullptr);
  /// Runs the clock some way towards `deadline`, however idle the AFU is. Returns the cycle that it
  /// has reached, or kNever if nothing more will happen.
  psl::Cycle advance(psl::Cycle deadline);

  /// Ends the simulation for good. Safe in a signal handler.
  void stop() noexcept;
  /// False if the thread has not ended.
  bool join() noexcept;
  /// For a forked child, where the thread doesn't exist and any lock may be held.
  void abandon() noexcept { abandoned_.store(true); }
  void require_own_process() const;
  [[nodiscard]] bool abandoned() const { return abandoned_.load(std::memory_order_relaxed); }

 private:
  static void* simulate(void* card);
  std::uint64_t call(const Request& request);

  CardConfig config_;
  Mailbox mailbox_;
  // Only its thread uses it. On that thread's stack, a forked child's leak check would miss it.
  Simulation simulation_{config_, mailbox_};
  Settings settings_;
  pthread_t thread_{};
  std::atomic<bool> joined_{false};
  std::atomic<bool> abandoned_{false};
  std::atomic<bool> claimed_{false};
  std::mutex discovery_;
  std::optional<psl::Descriptor> descriptor_;
};

}  // namespace caper::runtime
