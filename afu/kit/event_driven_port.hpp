#pragma once

#include <algorithm>
#include <exception>

#include "psl_model/interface/port.hpp"

namespace caper::afu::detail {

/// A port whose clock skips the idle cycles between events.
class EventDrivenPort : public psl::AfuPort {
 public:
  [[nodiscard]] const char* halt_reason() const noexcept override {
    return "the AFU has run out of memory";
  }
  [[nodiscard]] std::span<const std::byte> state() const noexcept override { return {}; }

 protected:
  /// What advance() does, with the run_cycle() and next_event() of a final class.
  template <typename Port>
  static psl::Cycle run_events(Port& port, const psl::ToAfu& in, psl::FromAfu& out,
                               psl::Cycle limit) noexcept {
    static constexpr psl::ToAfu kNothing;
    psl::Cycle& now = port.now_;
    const psl::Cycle first = now;
    const psl::Cycle end = first + limit;
    out.signals = 0;
    try {
      for (const psl::ToAfu* inputs = &in; out.signals == 0 && now < end; inputs = &kNothing) {
        port.run_cycle(*inputs, out);
        ++now;
        if (out.signals == 0) now = std::clamp(port.next_event(), now, end);
      }
    } catch (const std::exception&) {
      out.signals = psl::FromAfu::kHalted;
      ++now;
    }
    return now - first;
  }

  psl::Cycle now_ = 0;
};

}  // namespace caper::afu::detail
