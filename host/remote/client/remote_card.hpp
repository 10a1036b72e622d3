#pragma once

#include "host/remote/client/connection.hpp"
#include "host/runtime/card.hpp"

namespace caper::remote::client {

/// A card of a `caper serve`. Each context has a session of its own.
class RemoteCard final : public runtime::Card {
 public:
  RemoteCard(runtime::CardConfig config, const CardInfo& facts);

  psl::Descriptor descriptor() override { return facts_.descriptor; }
  [[nodiscard]] const psl::AxiLayout* axi() const override {
    return facts_.axi.ports.empty() ? nullptr : &facts_.axi;
  }
  std::optional<psl::ConfigurationRecord> record(std::uint64_t index) override;
  std::uint64_t read_descriptor_word(std::uint32_t offset) override;
  runtime::Mode mode() override { return handshake({}).welcome.mode; }
  void set_mode(runtime::Mode mode) override {
    handshake({.kind = Hello::Kind::SetMode, .mode = mode});
  }
  std::unique_ptr<runtime::OpenContext> open(runtime::View view,
                                             std::shared_ptr<runtime::Events> events) override;
  void stop() noexcept override;
  bool join() noexcept override { return !abandoned(); }
  void abandon() noexcept override;

 private:
  class RemoteContext;

  Handshake handshake(Hello hello);

  CardInfo facts_;
  ReentrantLock lock_;
  bool stopped_ = false;
  /// By handle. A forked child reads them without the lock.
  std::array<std::atomic<RemoteContext*>, psl::kMaxContexts> contexts_{};
  std::mutex inspection_;
  std::unique_ptr<Connection> inspector_;
};

}  // namespace caper::remote::client
