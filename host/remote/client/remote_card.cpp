#include "host/remote/client/remote_card.hpp"

#include <fmt/core.h>

namespace caper::remote::client {

class RemoteCard::RemoteContext final : public runtime::OpenContext {
 public:
  RemoteContext(RemoteCard& card, Handshake handshake, std::shared_ptr<runtime::Events> events)
      : card_(card),
        slot_(handshake.welcome.slot),
        connection_(card.config(), std::move(handshake), std::move(events)) {}

  [[nodiscard]] const runtime::ContextSlot& slot() const override { return slot_; }

  void attach(psl::Attachment attachment) override {
    connection_.proxy().expose(*attachment.memory);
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
    RemoteContext* listed = this;
    if (std::exchange(left_, true)) return;
    psl::Statistics counts;
    if (connection_.call({.kind = Call::Kind::Detach}, &counts).error == 0) {
      instrument::CardRecord& record = *card_.config().record;
      psl::accumulate(record.statistics, counts);
      record.is_share |= slot_.directed();
    }
    card_.contexts_[slot_.handle].compare_exchange_strong(listed, nullptr);
    connection_.proxy().stop();
  }

  Connection& connection() { return connection_; }

 private:
  std::uint64_t call(const Call& call, psl::Statistics* counts = nullptr) {
    const runtime::Reply reply = connection_.call(call, counts);
    if (reply.error != 0) throw SystemError(reply.error);
    return reply.data;
  }

  RemoteCard& card_;
  runtime::ContextSlot slot_;
  Connection connection_;
  bool left_ = false;
};

RemoteCard::RemoteCard(runtime::CardConfig config, const CardInfo& facts)
    : Card(std::move(config)), facts_(facts) {
  instrument::CardRecord& record = *this->config().record;
  record.speed = facts.speed;
  record.under_chaos |= facts.parameters.chaos.any();
}

Handshake RemoteCard::handshake(Hello hello) {
  require_own_process();
  const runtime::ServedAt server = config().served.value_or(runtime::ServedAt{});
  hello.card = static_cast<std::uint8_t>(server.card);
  try {
    Handshake handshake = shake_hands(server.socket, hello);
    if (handshake.welcome.facts.spec.str() == facts_.spec.str()) return handshake;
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
  if (!inspector_ || inspector_->proxy().has_ended()) {
    inspector_ = std::make_unique<Connection>(config(), handshake({.kind = Hello::Kind::Inspect}),
                                              std::make_shared<runtime::Events>());
  }
  const runtime::Reply reply =
      inspector_->call({.kind = Call::Kind::ReadDescriptor, .size = 8, .operand = offset});
  if (reply.error != 0) throw SystemError(reply.error);
  return reply.data;
}

std::unique_ptr<runtime::OpenContext> RemoteCard::open(runtime::View view,
                                                       std::shared_ptr<runtime::Events> events) {
  auto context = std::make_unique<RemoteContext>(
      *this, handshake({.kind = Hello::Kind::Open, .view = view}), std::move(events));
  const std::lock_guard lock(lock_);
  if (stopped_) throw SystemError(EIO);
  // One that is still listed there has lost its session.
  contexts_.at(context->slot().handle) = context.get();
  config().record->opened = true;
  return context;
}

void RemoteCard::stop() noexcept {
  if (abandoned()) return;
  const std::lock_guard lock(lock_);
  stopped_ = true;
  for (const std::atomic<RemoteContext*>& listed : contexts_) {
    if (RemoteContext* context = listed) context->leave(true);
  }
}

void RemoteCard::abandon() noexcept {
  Card::abandon();
  for (const std::atomic<RemoteContext*>& listed : contexts_) {
    if (RemoteContext* context = listed) context->connection().abandon();
  }
}

}  // namespace caper::remote::client
