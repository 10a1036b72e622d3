#pragma once

#include "host/remote/client/link.hpp"
#include "host/runtime/card.hpp"

namespace caper::remote::client {

/// A card of a `caper serve`. Each context has a session of its own.
class RemoteCard final : public runtime::Card {
 public:
  RemoteCard(runtime::CardConfig config, const CardFacts& facts);

  psl::Descriptor descriptor() override { return facts_.descriptor; }
  std::optional<psl::ConfigurationRecord> record(std::uint64_t index) override;
  std::uint64_t read_descriptor_word(std::uint32_t offset) override;
  runtime::Mode mode() override { return visit({}).welcome.mode; }
  void set_mode(runtime::Mode mode) override {
    visit({.wish = Hello::Wish::SetMode, .mode = mode});
  }
  std::unique_ptr<runtime::Seat> open(runtime::View view,
                                      std::shared_ptr<runtime::Events> events) override;
  void stop() noexcept override;
  bool join() noexcept override { return !abandoned(); }
  void abandon() noexcept override;

 private:
  class RemoteSeat;

  Visit visit(Hello hello);

  CardFacts facts_;
  ReentrantLock lock_;
  bool stopped_ = false;
  /// By handle. A forked child reads them without the lock.
  std::array<std::atomic<RemoteSeat*>, psl::kMaxContexts> seats_{};
  std::mutex inspection_;
  std::unique_ptr<Link> inspector_;
};

}  // namespace caper::remote::client
