#pragma once

#include <optional>

#include "host/instrument/axi_counter.hpp"
#include "host/instrument/recorder.hpp"
#include "host/instrument/state_sampler.hpp"
#include "host/instrument/trace_entries.hpp"
#include "host/instrument/traffic_counter.hpp"
#include "host/runtime/card_config.hpp"

namespace caper::runtime {

/// What a run has asked to have watching one card, from a power-on to the power-off.
class Instruments final : psl::Probe {
 public:
  Instruments(const CardConfig& config, psl::AfuPort& afu);

  /// These two are for the PSL.
  psl::AfuPort& port() { return *port_; }
  psl::Probe* probe() { return counter_ || trace_ || own_probe_ ? this : nullptr; }
  /// Null if the card is not recorded.
  instrument::Recorder* recorder() { return recorder_ ? &*recorder_ : nullptr; }

  [[nodiscard]] bool traces() const { return trace_ != nullptr; }
  void trace(const instrument::CardTraceEntry& entry);
  /// `process` is 0 for this one.
  void attach(std::uint16_t space, pid_t process);

 private:
  void on_event(const psl::ProbeEvent& event) override;

  psl::AfuPort* port_;
  psl::Probe* own_probe_;
  std::optional<instrument::TrafficCounter> counter_;
  std::optional<instrument::AxiCounter> axi_counter_;
  std::optional<instrument::Recorder> recorder_;
  std::optional<instrument::StateSampler> sampler_;
  std::unique_ptr<instrument::ByteRingWriter> trace_;
};

}  // namespace caper::runtime
