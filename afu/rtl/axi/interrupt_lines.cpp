#include "afu/rtl/axi/interrupt_lines.hpp"

#include <fmt/format.h>

namespace caper::rtl::axi {

void InterruptLines::take(std::uint64_t levels) {
  // Long enough for a program to wake up and look at its data.
  constexpr Cycle kWritesHeld = 1 << 16;
  const std::uint64_t rose = levels & ~std::exchange(levels_, levels);
  if (rose == 0) return;
  risen_ |= rose;
  parts_.schedule.wake();
  if (!parts_.chaos.has(psl::ChaosKind::Rules) || !parts_.wrote_last ||
      std::exchange(has_warned_, true)) {
    return;
  }
  parts_.monitor.warn(fmt::format(
      "{} rose after a burst's last beat but before its response, so the program may read old "
      "data [interrupt-before-response]",
      parts_.layout.interrupts[static_cast<std::size_t>(std::countr_zero(rose))].view()));
  parts_.requester.hold_writes_until(parts_.schedule.now + kWritesHeld);
}

// As on PCIe, an interrupt doesn't overtake earlier writes. AXI itself promises no such thing.
void InterruptLines::send() {
  Requester& requester = parts_.requester;
  if (fenced_ == 0) {
    fenced_ = std::exchange(risen_, 0);
    fence_ = requester.fence();
  }
  if (!parts_.chaos.has(psl::ChaosKind::Rules) && !requester.has_passed(fence_)) return;
  acknowledges_ |= fenced_;
  requester.interrupt(std::exchange(fenced_, 0));
}

}  // namespace caper::rtl::axi
