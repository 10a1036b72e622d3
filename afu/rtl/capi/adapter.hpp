#pragma once

#include "afu/rtl/capi/pin_adapter.hpp"
#include "afu/rtl/instant.hpp"

namespace caper::rtl {

/// The first half of a cycle, after which the design's outputs can be sampled.
template <typename Design>
[[gnu::always_inline]] inline void lower_clock(Design& design, psl::Cycle now) {
  const bool tracing = design.traces(now);
  // An extra evaluation shows the inputs changing with the rising edge, as they do on a card.
  if (tracing) {
    design.settle({now, 0});
    design.dump();
  }
  design.pins().ha_pclock = 0;
  design.settle({now, Instant::kHalf});
  if (tracing) design.dump();
}

/// The Adapter of an RtlAfu with the pins of CAPI 1.0.
template <typename Pins>
class CapiAdapter {
 public:
  CapiAdapter(Pins& pins, const psl::AfuOptions& options) : pins_(pins, options) {}

  template <typename Design>
  [[gnu::always_inline]] unsigned cycle(Design& design, const psl::ToAfu& in, psl::FromAfu& out,
                                        psl::Cycle now) {
    Pins& pins = design.pins();
    pins_.drive(pins, in);
    lower_clock(design, now);
    unsigned signals = PinAdapter<Pins>::sample(pins, out);
    if ((in.signals & psl::ToAfu::kCollect) != 0)
      signals |= PinAdapter<Pins>::collect(pins, in, out);
    pins.ha_pclock = 1;
    design.apply_clocks({now, Instant::kWhole});
    return signals;
  }

  [[nodiscard]] psl::Cycle idle_until() const { return pins_.is_idle() ? psl::kNever : 0; }

 private:
  PinAdapter<Pins> pins_;
};

}  // namespace caper::rtl
