#include "host/remote/server/served_card.hpp"

#include "host/base/futex.hpp"
#include "host/base/threads.hpp"
#include "host/runtime/local_card.hpp"

namespace caper::remote::server {
namespace {

/// From a card of its own, so that the server never has to wait for the thread of the real one.
CardInfo find_facts(runtime::CardConfig config) {
  instrument::CardRecord record{};
  psl::CoherenceBus coherence_bus;
  config.record = &record;
  config.coherence_bus = &coherence_bus;
  config.run = nullptr;
  config.wave_setup = nullptr;
  runtime::LocalCard card(config);
  CardInfo facts{};
  facts.parameters = config.parameters;
  if (const psl::AxiLayout* axi = card.axi()) facts.axi = *axi;
  try {
    facts.descriptor = card.descriptor();
    facts.first_record = card.record(0).value_or(psl::ConfigurationRecord{});
    // Refuses an AFU that no client could open.
    card.open(card.usual_view(), std::make_shared<runtime::Events>())->leave(false);
  } catch (const SystemError& error) {
    if (*error.what() != '\0') throw;
    throw SystemError(EIO, config.name + " can't be served: the AFU doesn't start");
  }
  facts.speed = record.speed;
  return facts;  // NOLINT(clang-analyzer-core.StackAddressEscape): it holds no pointer.
}

}  // namespace

ServedCard::ServedCard(runtime::CardConfig config, const std::string& spec,
                       const std::string& profile, const EventFd& state_changed)
    : config_(std::move(config)), facts_(find_facts(config_)), state_changed_(state_changed) {
  config_.coherence_bus = &coherence_bus_;
  facts_.spec.assign(spec);
  facts_.profile.assign(profile);
  thread_ = start_card_thread(simulate, this, runtime::Simulation::kStackBytes);
}

ServedCard::~ServedCard() {
  arbiter_.ask_to_stop();
  pthread_join(thread_, nullptr);
}

void* ServedCard::simulate(void* card) {
  auto& self = *static_cast<ServedCard*>(card);
  self.simulation_.run();
  self.ended_ = 1;
  futex_wake(self.ended_);
  self.state_changed_.signal();
  return nullptr;
}

bool ServedCard::stop() {
  arbiter_.ask_to_stop();
  const auto deadline = std::chrono::steady_clock::now() + runtime::Simulation::kStopLimit;
  while (!has_ended() && std::chrono::steady_clock::now() < deadline) {
    futex_wait(ended_, 0, std::chrono::seconds(1));
  }
  return has_ended();
}

}  // namespace caper::remote::server
