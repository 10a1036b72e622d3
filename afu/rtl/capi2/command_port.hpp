#pragma once

#include "afu/rtl/capi2/atomics.hpp"
#include "afu/rtl/capi2/bridge_parts.hpp"
#include "afu/rtl/capi2/pins.hpp"

namespace caper::rtl::capi2 {

/// The AFU's command, buffer and response interfaces.
class CommandPort {
 public:
  CommandPort(BridgeParts& parts, const BufferPins& pins);

  /// Adds this cycle's buffer read and response.
  void plan(psl::ToAfu& to_afu);
  void drive();
  void sample(const psl::FromAfu& afu, bool is_running);
  [[nodiscard]] bool has_work_due() const { return in_use_ != 0; }
  [[nodiscard]] bool is_idle() const {
    return fetches_.empty() && collections_.empty() && deliveries_.empty() && responses_.empty() &&
           *pins_.bwvalid == 0;
  }

 private:
  struct Slot {
    psl::Command command;
    bool is_in_use = false;
    bool delivers = false;
    unsigned latency = 0;
    std::uint16_t itag = 0;
    Progress progress{};
    std::optional<Atomic> swap{};
    psl::Line line{};
  };
  struct Due {
    psl::Tag tag = 0;
    Cycle cycle = 0;
    bool is_junk = false;
  };

  void accept(const psl::FromAfu& afu, bool is_running);
  /// Makes it a request that the model knows. Returns the rule that it breaks, if any.
  const Rule* convert(Slot& slot, Request& request);
  void abort_itag(Slot& slot);
  void collect(Slot& slot);
  void conclude(Slot& slot);
  void refuse(Slot& slot, const Rule& rule);
  void show(psl::Tag tag, const psl::Line& line);
  void show_junk(psl::Tag tag);
  [[nodiscard]] bool is_due(const std::deque<Due>& queue) const {
    return !queue.empty() && queue.front().cycle <= parts_.now;
  }

  BridgeParts& parts_;
  BufferPins pins_;
  psl::Random random_;
  unsigned in_use_ = 0;
  std::uint16_t data_parity_ = 0;
  Cycle next_fetch_ = 0;
  std::deque<Due> fetches_;
  std::deque<Due> collections_;
  std::deque<Due> deliveries_;
  std::deque<Due> responses_;
  std::array<Slot, psl::kTagCount> slots_{};
};

}  // namespace caper::rtl::capi2
