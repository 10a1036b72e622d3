#pragma once

#include "afu/rtl/ghdl/simulator.hpp"

namespace caper::rtl {

/// The Design of an RtlAfu, for VHDL.
template <typename GeneratedPins, const ghdl::Description& kDescription>
class GhdlDesign {
 public:
  using Pins = GeneratedPins;
  static constexpr bool kRecordsWaves = true;

  explicit GhdlDesign(const psl::AfuOptions& /*options*/) {}

  void open(const psl::AfuOptions& options) {
    simulator_ = ghdl::Simulator::start(kDescription, &pins_, options);
  }

  Pins& pins() { return pins_; }
  void settle(Instant now) { simulator_->settle(now); }
  void apply(Instant now) { simulator_->apply(now); }
  void apply_clocks(Instant now) { apply(now); }

  // GHDL writes a waveform by itself.
  static bool traces(psl::Cycle /*cycle*/) { return false; }
  static void dump() {}
  static void note_halt(psl::Cycle /*cycle*/) {}

  void end_first_reset() { simulator_->end_first_reset(); }

  template <typename Guarded>
  void finish(bool is_running, Guarded guarded) {
    if (!simulator_) return;
    if (is_running) guarded([&] { simulator_->drain(); });
    guarded([&] { simulator_->close_wave(); });
  }

  // The design's files and signals are in another process.
  static void read_through(psl::InputFiles& /*files*/) {}
  [[nodiscard]] static std::span<const std::byte> state() { return {}; }

 private:
  Pins pins_{};
  std::unique_ptr<ghdl::Simulator> simulator_;
};

}  // namespace caper::rtl
