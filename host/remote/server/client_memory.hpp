#pragma once

#include <functional>

#include "host/remote/server/connection.hpp"
#include "host/remote/wire/spinner.hpp"

namespace caper::remote::server {

/// A client's memory, reached through its proxy.
class ClientMemory final : public memory::BatchedMemory {
 public:
  /// How long the card waits for one client while others want it.
  static constexpr std::chrono::milliseconds kClientTimeout{25};

  ClientMemory(Connection& connection, std::function<bool()> card_is_wanted)
      : connection_(connection), card_is_wanted_(std::move(card_is_wanted)) {}

  std::size_t transfer(const psl::Range& range) override;
  std::size_t late_transfer() override;
  [[nodiscard]] std::uint32_t accesses_sent() const { return accesses_.count(); }
  /// Any thread may ask.
  [[nodiscard]] bool keeps_card_waiting() const { return awaited_.load(); }

 private:
  psl::Reach perform(std::span<Access> batch) override;
  psl::Reach resume(std::span<Access> batch) override;
  psl::Reach spin(std::span<Access> batch);

  Connection& connection_;
  std::function<bool()> card_is_wanted_;
  AccessRing::Writer accesses_{connection_.segment().accesses};
  AccessRing::Reader results_{connection_.segment().results};
  /// For longer than a sleeping proxy takes to wake.
  Spinner spinner_{std::chrono::microseconds(100)};
  std::atomic<bool> awaited_{false};
  std::size_t moved_in_time_ = 0;
};

}  // namespace caper::remote::server
