#pragma once

#include "afu/rtl/axi/bridge_parts.hpp"

namespace caper::rtl::axi {

/// Makes an interrupt of each rising edge. Masks have a bit for each line.
class InterruptLines {
 public:
  explicit InterruptLines(BridgeParts& parts) : parts_(parts) {}

  [[gnu::always_inline]] void sample(std::uint64_t levels) {
    if (levels != levels_) [[unlikely]] {
      take(levels);
    }
  }
  /// The lines to acknowledge for one cycle.
  std::uint64_t take_acknowledges() { return std::exchange(acknowledges_, 0); }
  [[nodiscard]] bool has_acknowledges() const { return acknowledges_ != 0; }

  [[nodiscard]] bool is_idle(std::uint64_t levels) const { return levels == levels_; }
  [[nodiscard]] bool is_waiting() const { return (risen_ | fenced_) != 0; }
  /// Passes on those whose earlier writes have landed.
  void send();

 private:
  void take(std::uint64_t levels);

  BridgeParts& parts_;
  std::uint64_t levels_ = ~std::uint64_t{0};  ///< So that a line which begins high has not risen.
  std::uint64_t risen_ = 0;
  std::uint64_t fenced_ = 0;
  std::uint64_t fence_ = 0;
  std::uint64_t acknowledges_ = 0;
  bool has_warned_ = false;
};

}  // namespace caper::rtl::axi
