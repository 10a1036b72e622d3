#pragma once

#include <functional>

#include "served/spinner.hpp"
#include "server/client_line.hpp"

namespace caper::server {

/// A client's memory, reached through its agent.
class ClientMemory final : public runtime::BatchedMemory {
 public:
  /// How long the card waits for one client while others want it.
  static constexpr std::chrono::milliseconds kPatience{25};

  ClientMemory(ClientLine& line, std::function<bool()> card_is_wanted)
      : line_(line), card_is_wanted_(std::move(card_is_wanted)) {}

  std::size_t transfer(const psl::Range& range) override;
  std::size_t late_transfer() override;
  [[nodiscard]] std::uint32_t accesses_sent() const { return accesses_.count(); }
  /// Any thread may ask.
  [[nodiscard]] bool keeps_card_waiting() const { return awaited_.load(); }

 private:
  psl::Reach perform(std::span<served::Access> batch) override;
  psl::Reach resume(std::span<served::Access> batch) override;
  psl::Reach spin(std::span<served::Access> batch);

  ClientLine& line_;
  std::function<bool()> card_is_wanted_;
  served::AccessRing::Writer accesses_{line_.segment().accesses};
  served::AccessRing::Reader results_{line_.segment().results};
  /// For longer than a sleeping agent takes to wake.
  served::Spinner spinner_{std::chrono::microseconds(100)};
  std::atomic<bool> awaited_{false};
  std::size_t moved_in_time_ = 0;
};

}  // namespace caper::server
