#include "host/runtime/local_card.hpp"

#include "host/base/threads.hpp"
#include "psl_model/interface/negotiation.hpp"

namespace caper::runtime {

class LocalCard::LocalSeat final : public Seat {
 public:
  LocalSeat(LocalCard& card, const Place& place, std::shared_ptr<Events> events)
      : card_(card), place_(place), events_(std::move(events)) {}

  [[nodiscard]] const Place& place() const override { return place_; }

  void attach(psl::Attachment attachment) override {
    attachment.handle = place_.handle;
    if (place_.directed()) attachment.counts = &counts_;
    const Attach attach{attachment, place_, events_};
    card_.call({.kind = Request::Kind::Attach, .attach = &attach});
  }

  std::uint64_t access(const psl::MmioAccess& access) override {
    return card_.call({.handle = place_.handle, .mmio = access, .asker = events_.get()});
  }

  psl::Statistics statistics() override {
    psl::Statistics counts;
    card_.call({.kind = Request::Kind::Statistics,
                .handle = place_.handle,
                .statistics = &counts,
                .asker = events_.get()});
    return counts;
  }

  psl::Cycle advance(psl::Cycle deadline) override {
    return card_.call({.kind = Request::Kind::Advance, .deadline = deadline});
  }

  void leave(bool attached) noexcept override {
    // A halted AFU touches no memory. One that can't be reached, from a signal handler, is stopped.
    if (attached && card_.mailbox_.called_by_this_thread()) {
      card_.stop();
    } else if (attached) {
      card_.mailbox_.call({.kind = Request::Kind::Detach, .handle = place_.handle});
    }
    card_.seating_->give_back(place_);
  }

 private:
  LocalCard& card_;
  Place place_;
  std::shared_ptr<Events> events_;
  psl::Statistics counts_;
};

LocalCard::LocalCard(CardConfig config) : Card(std::move(config)) {
  thread_ = start_card_thread(simulate, this, Simulation::kStackBytes);
}

LocalCard::~LocalCard() {
  stop();
  join();
}

void* LocalCard::simulate(void* card) {
  auto& self = *static_cast<LocalCard*>(card);
  self.simulation_.run();
  self.mailbox_.announce_stop();
  return nullptr;
}

void LocalCard::stop() noexcept {
  if (abandoned()) return;
  mailbox_.ask_to_stop();
  if (pthread_equal(pthread_self(), thread_) == 0) mailbox_.await_stop(Simulation::kStopLimit);
}

bool LocalCard::join() noexcept {
  if (abandoned() || !mailbox_.await_stop({})) return false;
  if (!joined_.exchange(true)) pthread_join(thread_, nullptr);
  return true;
}

std::uint64_t LocalCard::call(const Request& request) {
  require_own_process();
  if (mailbox_.called_by_this_thread()) {
    throw SystemError(EIO,
                      name() + ": a signal handler has interrupted or jumped out of a call to it");
  }
  const Reply reply = mailbox_.call(request);
  if (reply.error != 0) throw SystemError(reply.error);
  return reply.data;
}

Seating& LocalCard::seating() {
  require_own_process();
  const std::lock_guard lock(discovery_);
  if (!seating_) {
    const std::string mismatch = psl::negotiation_failure(config().parameters);
    if (!mismatch.empty()) throw SystemError(ENODEV, name() + ": " + mismatch);
    call({.kind = Request::Kind::PowerOn});
    descriptor_ =
        psl::read_descriptor([this](std::uint32_t offset) { return read_descriptor_word(offset); });
    seating_ = std::make_unique<Seating>(name(), descriptor_);
  }
  return *seating_;
}

psl::Descriptor LocalCard::descriptor() {
  seating();
  return descriptor_;
}

std::uint64_t LocalCard::read_descriptor_word(std::uint32_t offset) {
  return call({.mmio = {.offset = offset, .descriptor = true}});
}

std::unique_ptr<Seat> LocalCard::open(View view, std::shared_ptr<Events> events) {
  const Place place = seating().take(view);
  try {
    call({.kind = Request::Kind::PowerOn});
    return std::make_unique<LocalSeat>(*this, place, std::move(events));
  } catch (...) {
    seating_->give_back(place);
    throw;
  }
}

}  // namespace caper::runtime
