#pragma once

#include "afu/rtl/capi/lanes.hpp"
#include "psl_model/interface/module.hpp"
#include "psl_model/interface/random.hpp"

namespace caper::rtl {

/// What chaos shows on a bus whose valid signal is low. The junk holds until the bus is next used,
/// so that it doesn't depend on how long the host takes.
class IdleBusNoise {
 public:
  explicit IdleBusNoise(const psl::AfuOptions& options)
      : covered_((options.chaos.has(psl::ChaosKind::IdleBuses) ? ~0U ^ psl::ToAfu::kJob : 0U) |
                 (options.chaos.has(psl::ChaosKind::Wed) ? 0U | psl::ToAfu::kJob : 0U)),
        spoils_parity_(options.chaos.has(psl::ChaosKind::Parity)),
        seed_(options.seed),
        random_(~options.seed) {}

  /// `buses` are signals of ToAfu. Returns the parity of ha_bwdata if that was one of them.
  template <typename Pins>
  [[gnu::noinline]] std::uint8_t cover(Pins& pins, unsigned buses, std::uint8_t data_parity) {
    using psl::ToAfu;
    buses &= covered_;
    if ((buses & ToAfu::kDeliver) != 0) {
      psl::Line junk;
      random_.fill(junk);
      copy_reversed(pins.ha_bwdata.data(), &junk);
      data_parity = odd_parities(&junk);
      cover_tag(pins.ha_bwtag, pins.ha_bwtagpar);
      pins.ha_bwad = static_cast<std::uint8_t>(random_.below(2));
    }
    if ((buses & ToAfu::kRequest) != 0) {
      cover_tag(pins.ha_brtag, pins.ha_brtagpar);
      pins.ha_brad = static_cast<std::uint8_t>(random_.below(2));
    }
    if ((buses & ToAfu::kResponse) != 0) {
      cover_tag(pins.ha_rtag, pins.ha_rtagpar);
      pins.ha_response = static_cast<std::uint8_t>(random_.below(16));
      pins.ha_rcredits = static_cast<std::uint16_t>(random_.below(512));
    }
    if ((buses & ToAfu::kJob) != 0) {
      pins.ha_jcom = static_cast<std::uint8_t>(random_.below(16) << 4);
      pins.ha_jcompar = parity_of(pins.ha_jcom);
      pins.ha_jea = random_.next();
      pins.ha_jeapar = parity_of(pins.ha_jea);
    }
    if ((buses & ToAfu::kMmio) != 0) cover_mmio(pins);
    return data_parity;
  }

 private:
  [[nodiscard]] std::uint8_t parity_of(std::uint64_t junk) const {
    return odd_parity(junk) != spoils_parity_;
  }

  /// Half of them are small, as the tags in use tend to be.
  void cover_tag(std::uint8_t& tag, std::uint8_t& parity) {
    tag = static_cast<std::uint8_t>(random_.below(random_.below(2) == 0 ? 4 : 256));
    parity = parity_of(tag);
  }

  /// Not from the stream, which a program's polling would move on.
  template <typename Pins>
  void cover_mmio(Pins& pins) const {
    psl::Random random(seed_ + pins.ha_mmad);
    pins.ha_mmcfg = static_cast<std::uint8_t>(random.below(2));
    pins.ha_mmrnw = static_cast<std::uint8_t>(random.below(2));
    pins.ha_mmdw = static_cast<std::uint8_t>(random.below(2));
    pins.ha_mmad = static_cast<std::uint32_t>(random.below(random.below(2) == 0 ? 32 : 1U << 24));
    pins.ha_mmadpar = parity_of(pins.ha_mmad);
    pins.ha_mmdata = random.next();
    pins.ha_mmdatapar = parity_of(pins.ha_mmdata);
  }

  unsigned covered_;
  bool spoils_parity_;
  std::uint64_t seed_;
  psl::Random random_;
};

}  // namespace caper::rtl
