#pragma once

#include <memory>
#include <string>

#include "psl/module.hpp"
#include "psl/psl.hpp"
#include "runtime/idle_governor.hpp"
#include "runtime/mailbox.hpp"
#include "runtime/reporter.hpp"

namespace caper::runtime {

struct CardConfig {
  std::string name;
  const psl::Module* module = nullptr;
  psl::Parameters parameters{};
  psl::Fabric* fabric = nullptr;
  CardRecord* record = nullptr;
  BurstLog* bursts = nullptr;       ///< Null to keep no list of them.
  CardSetup* wave_setup = nullptr;  ///< Null for no waveform.
  psl::Cycle wave_from = 0;
  psl::Cycle wave_to = psl::kNever;
};

struct Attach {
  psl::Attachment attachment;
  std::shared_ptr<Events> events;
};

/// The body of a card's thread: it clocks the AFU and serves the mailbox.
class Simulation {
 public:
  Simulation(const CardConfig& config, Mailbox& mailbox)
      : config_(config), mailbox_(mailbox), reporter_(config.name, *config.record, config.bursts) {}

  /// Returns when the mailbox asks it to stop, with the AFU destroyed and its waveform whole.
  void run();

 private:
  using Clock = IdleGovernor::Clock;

  void step();
  void run_slice();
  psl::Cycle advance(psl::Cycle deadline);
  Reply serve(const Request& request);
  void power_on();
  void power_off();
  bool finish_operation();
  void govern();
  void rest();
  void note_end();
  void sleep_until_called();
  void look_around();
  /// Empty if it may not be.
  [[nodiscard]] std::string why_waiting_is_vain() const;
  [[nodiscard]] bool clock_runs() const;
  /// A C++ AFU, whose clock leaps from one event to the next.
  [[nodiscard]] bool leaps() const { return config_.module->class_name != nullptr; }

  const CardConfig& config_;
  Mailbox& mailbox_;
  Reporter reporter_;
  IdleGovernor governor_;
  std::unique_ptr<psl::AfuPort> afu_;
  std::unique_ptr<psl::Psl> psl_;
  psl::Cycle next_assessment_ = 0;
  psl::Cycle last_served_ = 0;
  bool attached_ = false;
  Clock::time_point last_look_;
  unsigned assessments_ = 0;
  unsigned polling_slices_ = 0;
  unsigned quiet_looks_ = 0;
  bool called_ = false;
  bool warned_ = false;
};

}  // namespace caper::runtime
