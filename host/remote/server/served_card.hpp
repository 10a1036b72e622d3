#pragma once

#include "host/remote/server/switchboard.hpp"
#include "host/runtime/simulation.hpp"

namespace caper::remote::server {

/// A card of the server, with its thread. It has a fabric of its own: to it, another card's store
/// to a client's memory is one of that client's.
class ServedCard {
 public:
  /// `news` rings when a session has been retired, and when the thread has ended. Throws
  /// SystemError.
  ServedCard(runtime::CardConfig config, const std::string& spec, const std::string& profile,
             const Bell& news);
  ServedCard(const ServedCard&) = delete;
  ServedCard& operator=(const ServedCard&) = delete;
  ~ServedCard();

  [[nodiscard]] const std::string& name() const { return config_.name; }
  [[nodiscard]] const CardFacts& facts() const { return facts_; }
  runtime::Seating& seating() { return seating_; }
  Switchboard& switchboard() { return switchboard_; }

  [[nodiscard]] bool has_ended() const { return ended_.load() != 0; }
  /// Finishes its waveform. False if the thread doesn't end, and this must not be destroyed.
  bool stop();

 private:
  static void* simulate(void* card);

  psl::Fabric fabric_;
  runtime::CardConfig config_;
  CardFacts facts_;
  runtime::Seating seating_{config_.name, facts_.descriptor};
  const Bell& news_;
  Switchboard switchboard_{news_};
  runtime::Simulation simulation_{config_, switchboard_};
  std::atomic<std::uint32_t> ended_{0};
  pthread_t thread_{};
};

}  // namespace caper::remote::server
