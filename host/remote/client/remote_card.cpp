#include "host/remote/client/remote_card.hpp"

#include <fmt/core.h>

namespace caper::remote::client {

class RemoteCard::RemoteSeat final : public runtime::Seat {
 public:
  RemoteSeat(RemoteCard& card, Visit visit, std::shared_ptr<runtime::Events> events)
      : card_(card),
        place_(visit.welcome.place),
        link_(card.config(), std::move(visit), std::move(events)) {}

  [[nodiscard]] const runtime::Place& place() const override { return place_; }

  void attach(psl::Attachment attachment) override {
    link_.agent().lend(*attachment.memory);
    call({.kind = Call::Kind::Attach,
          .prefault = static_cast<std::uint8_t>(attachment.prefault),
          .operand = attachment.interrupts,
          .value = attachment.wed});
  }

  std::uint64_t access(const psl::MmioAccess& access) override {
    return call({.kind = access.read ? Call::Kind::Read : Call::Kind::Write,
                 .size = static_cast<std::uint8_t>(access.doubleword ? 8 : 4),
                 .operand = access.offset,
                 .value = access.data});
  }

  psl::Statistics statistics() override {
    psl::Statistics counts;
    call({.kind = Call::Kind::Statistics}, &counts);
    return counts;
  }

  psl::Cycle advance(psl::Cycle deadline) override {
    return call({.kind = Call::Kind::Advance, .value = deadline});
  }

  void leave(bool /*attached*/) noexcept override {
    const std::lock_guard lock(card_.lock_);
    RemoteSeat* listed = this;
    if (std::exchange(left_, true)) return;
    psl::Statistics counts;
    if (link_.call({.kind = Call::Kind::Detach}, &counts).error == 0) {
      instrument::CardRecord& record = *card_.config().record;
      psl::accumulate(record.statistics, counts);
      record.is_share |= place_.directed();
    }
    card_.seats_[place_.handle].compare_exchange_strong(listed, nullptr);
    link_.agent().stop();
  }

  Link& link() { return link_; }

 private:
  std::uint64_t call(const Call& call, psl::Statistics* counts = nullptr) {
    const runtime::Reply reply = link_.call(call, counts);
    if (reply.error != 0) throw SystemError(reply.error);
    return reply.data;
  }

  RemoteCard& card_;
  runtime::Place place_;
  Link link_;
  bool left_ = false;
};

RemoteCard::RemoteCard(runtime::CardConfig config, const CardFacts& facts)
    : Card(std::move(config)), facts_(facts) {
  instrument::CardRecord& record = *this->config().record;
  record.speed = facts.speed;
  record.under_chaos |= facts.parameters.chaos.any();
}

Visit RemoteCard::visit(Hello hello) {
  require_own_process();
  const runtime::ServedAt server = config().served.value_or(runtime::ServedAt{});
  hello.card = static_cast<std::uint8_t>(server.card);
  try {
    Visit visit = visit_server(server.socket, hello);
    if (visit.welcome.facts.spec.str() == facts_.spec.str()) return visit;
  } catch (const NoServer& error) {
    // The server was there before, so the card has been lost rather than never found.
    throw SystemError(EIO, error.what());
  }
  throw SystemError(EIO, fmt::format("the server at {} no longer has {} as card{}", server.socket,
                                     facts_.spec.str(), server.card));
}

std::optional<psl::ConfigurationRecord> RemoteCard::record(std::uint64_t index) {
  return index == 0 && facts_.descriptor.has_record(0) ? facts_.first_record : Card::record(index);
}

std::uint64_t RemoteCard::read_descriptor_word(std::uint32_t offset) {
  require_own_process();
  const std::lock_guard lock(inspection_);
  if (!inspector_ || inspector_->agent().has_ended()) {
    inspector_ = std::make_unique<Link>(config(), visit({.wish = Hello::Wish::Inspect}),
                                        std::make_shared<runtime::Events>());
  }
  const runtime::Reply reply =
      inspector_->call({.kind = Call::Kind::ReadDescriptor, .size = 8, .operand = offset});
  if (reply.error != 0) throw SystemError(reply.error);
  return reply.data;
}

std::unique_ptr<runtime::Seat> RemoteCard::open(runtime::View view,
                                                std::shared_ptr<runtime::Events> events) {
  auto seat = std::make_unique<RemoteSeat>(*this, visit({.wish = Hello::Wish::Open, .view = view}),
                                           std::move(events));
  const std::lock_guard lock(lock_);
  if (stopped_) throw SystemError(EIO);
  // One that is still listed there has lost its session.
  seats_.at(seat->place().handle) = seat.get();
  config().record->opened = true;
  return seat;
}

void RemoteCard::stop() noexcept {
  if (abandoned()) return;
  const std::lock_guard lock(lock_);
  stopped_ = true;
  for (const std::atomic<RemoteSeat*>& listed : seats_) {
    if (RemoteSeat* seat = listed) seat->leave(true);
  }
}

void RemoteCard::abandon() noexcept {
  Card::abandon();
  for (const std::atomic<RemoteSeat*>& listed : seats_) {
    if (RemoteSeat* seat = listed) seat->link().abandon();
  }
}

}  // namespace caper::remote::client
