#pragma once

#include "afu/rtl/capi/adapter.hpp"
#include "afu/rtl/capi2/bridge.hpp"
#include "afu/rtl/instant.hpp"

namespace caper::rtl::capi2 {

/// The Adapter of an RtlAfu with the pins of CAPI 2.0. Those that CAPI 1.0 has too are left to its
/// PinAdapter.
template <typename Pins>
class Adapter {
 public:
  Adapter(Pins& pins, const psl::AfuOptions& options)
      : shared_pins_(pins, options), bridge_(locate(pins), options) {}

  template <typename Design>
  unsigned cycle(Design& design, const psl::ToAfu& in, psl::FromAfu& out, psl::Cycle now) {
    Pins& pins = design.pins();
    shared_pins_.drive(pins, bridge_.begin_cycle(in, now));
    bridge_.drive();
    pins.ha_brad = pins.ha_bwad = 0;
    pins.ha_rcredits = 1;
    lower_clock(design, now);
    sampled_.signals = PinAdapter<Pins>::sample(pins, sampled_);
    const unsigned signals = bridge_.end_cycle(sampled_, out);
    pins.ha_pclock = 1;
    design.apply_clocks({now, Instant::kWhole});
    return signals;
  }

  [[nodiscard]] psl::Cycle idle_until() const {
    return shared_pins_.is_idle() && bridge_.is_idle() ? psl::kNever : 0;
  }
  [[nodiscard]] bool has_work_due() const { return bridge_.has_work_due(); }

 private:
  static WidePins locate(Pins& pins) {
    WidePins found{
        .buffers = {pins.ah_brdata.data(), &pins.ah_brpar, &pins.ah_paren, &pins.ha_bwvalid,
                    &pins.ha_bwtag, &pins.ha_bwtagpar, pins.ha_bwdata.data(), &pins.ha_bwpar,
                    &pins.ha_rditag, &pins.ha_rditagpar},
        .dma = {}};
    // clang-format off
#define CAPER_LOCATE_DMA(n)                                                                   \
    if constexpr (requires { pins.d##n##h_dvalid; }) {                                        \
      found.dma[n] = {&pins.d##n##h_dvalid, &pins.d##n##h_req_utag, &pins.d##n##h_req_itag,   \
          &pins.d##n##h_dtype, &pins.d##n##h_dsize, pins.d##n##h_ddata.data(),                \
          &pins.d##n##h_datomic_op, &pins.d##n##h_datomic_le, &pins.hd##n##_sent_utag_valid,  \
          &pins.hd##n##_sent_utag, &pins.hd##n##_sent_utag_sts, &pins.hd##n##_cpl_valid,      \
          &pins.hd##n##_cpl_utag, &pins.hd##n##_cpl_type, &pins.hd##n##_cpl_size,             \
          reinterpret_cast<std::uint8_t*>(&pins.hd##n##_cpl_laddr),                           \
          &pins.hd##n##_cpl_byte_count, pins.hd##n##_cpl_data.data()};                        \
    }
    CAPER_LOCATE_DMA(0)
    CAPER_LOCATE_DMA(1)
#undef CAPER_LOCATE_DMA
    // clang-format on
    return found;
  }

  PinAdapter<Pins> shared_pins_;
  Bridge bridge_;
  psl::FromAfu sampled_;
};

}  // namespace caper::rtl::capi2
