#pragma once

#include <optional>

#include "runtime/card_config.hpp"
#include "watch/recorder.hpp"
#include "watch/state_sampler.hpp"
#include "watch/surveyor.hpp"

namespace caper::watch {

/// What a run has asked to have watching one card, from a power-on to the power-off.
class Instruments final : psl::Watcher {
 public:
  Instruments(const runtime::CardConfig& config, psl::AfuPort& afu);

  /// These two are for the PSL.
  psl::AfuPort& port() { return *port_; }
  psl::Watcher* watcher() { return surveyor_ || trace_ ? this : nullptr; }
  /// Null if the card is not recorded.
  Recorder* recorder() { return recorder_ ? &*recorder_ : nullptr; }

  /// `process` is 0 for this one.
  void attach(std::uint16_t space, pid_t process);

 private:
  void see(const psl::Sighting& sighting) override;

  psl::AfuPort* port_;
  std::optional<Surveyor> surveyor_;
  std::optional<Recorder> recorder_;
  std::optional<StateSampler> sampler_;
  std::unique_ptr<SpoolWriter> trace_;
};

}  // namespace caper::watch
