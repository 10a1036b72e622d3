#pragma once

#include "host/remote/server/session_arbiter.hpp"
#include "host/runtime/simulation.hpp"

namespace caper::remote::server {

/// A card of the server, with its thread. It has a coherence bus of its own: to it, another card's
/// store to a client's memory is one of that client's.
class ServedCard {
 public:
  /// `state_changed` is signalled when a session has been retired, and when the thread has ended.
  /// Throws SystemError.
  ServedCard(runtime::CardConfig config, const std::string& spec, const std::string& profile,
             const EventFd& state_changed);
  ServedCard(const ServedCard&) = delete;
  ServedCard& operator=(const ServedCard&) = delete;
  ~ServedCard();

  [[nodiscard]] const std::string& name() const { return config_.name; }
  [[nodiscard]] const CardInfo& facts() const { return facts_; }
  runtime::ContextTable& context_table() { return context_table_; }
  SessionArbiter& arbiter() { return arbiter_; }

  [[nodiscard]] bool has_ended() const { return ended_.load() != 0; }
  /// Finishes its waveform. False if the thread doesn't end, and this must not be destroyed.
  bool stop();

 private:
  static void* simulate(void* card);

  psl::CoherenceBus coherence_bus_;
  runtime::CardConfig config_;
  CardInfo facts_;
  runtime::ContextTable context_table_{config_.name, facts_.descriptor};
  const EventFd& state_changed_;
  SessionArbiter arbiter_{state_changed_};
  runtime::Simulation simulation_{config_, arbiter_};
  std::atomic<std::uint32_t> ended_{0};
  pthread_t thread_{};
};

}  // namespace caper::remote::server
