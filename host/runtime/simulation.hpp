#pragma once

#include <map>
#include <memory>
#include <string>

#include "host/runtime/afu_access.hpp"
#include "host/runtime/card_config.hpp"
#include "host/runtime/host_activity.hpp"
#include "host/runtime/idle_governor.hpp"
#include "host/runtime/instruments.hpp"
#include "host/runtime/pacer.hpp"
#include "host/runtime/reporter.hpp"
#include "host/runtime/request_source.hpp"
#include "host/runtime/watchdog.hpp"
#include "psl_model/card/psl.hpp"

namespace caper::runtime {

namespace twin {
class Side;
}

/// The body of a card's thread: it clocks the AFU and serves the requests.
class Simulation {
 public:
  /// Verilated code keeps wide temporaries on the stack. Pages that aren't used cost nothing.
  static constexpr std::size_t kStackBytes = std::size_t{64} << 20;
  /// Time to finish a waveform. RTL that loops without end inside one cycle never stops at all.
  static constexpr std::chrono::seconds kStopLimit{10};

  Simulation(const CardConfig& config, RequestSource& requests)
      : config_(config),
        requests_(requests),
        reporter_(config),
        host_(config.target),
        progress_(config.clock && !config.twin && !config.is_twin ? &config.clock->progress()
                                                                  : nullptr) {
    Watchdog::install();
  }

  /// Returns when it is asked to stop, with the AFU destroyed and its waveform whole.
  void run();

  // For a psl::HostAgent, on the card's thread.

  static Simulation& current();
  [[nodiscard]] const CardConfig& config() const { return config_; }
  [[nodiscard]] instrument::Time time() const {
    return config_.clock->time_of(progress_->work_at(psl_->now()));
  }
  /// Narrows the range to the bytes that the AFU wants, if that is known.
  AfuAccess access_of(const psl::Command& command, bool stores, psl::Address& address,
                      std::size_t& bytes) const;
  /// Cuts the present catch-up short.
  void stop_early() { stops_early_ = true; }

 private:
  friend twin::Side;
  using Clock = IdleGovernor::Clock;

  /// The cycles between looks at the requests.
  static constexpr psl::Cycle kSlice = 32;
  static constexpr psl::Cycle kEventDrivenSlice = 512;
  static constexpr psl::Cycle kLongestSkip = psl::Cycle{1} << 32;
  /// Half of what a C++ AFU's clock can count, which one program must not use up for the next.
  static constexpr psl::Cycle kWornClock = psl::Cycle{1} << 61;
  static constexpr unsigned kAssessmentsPerLook = 16;

  /// An attached context.
  struct AttachedContext {
    Window window;
    unsigned interrupts;
    const psl::Statistics* share;  ///< Null in dedicated mode.
  };

  struct Hint {
    std::string text{};  ///< Empty if there is none.
    unsigned context = psl::kEveryContext;
  };

  void step();
  [[nodiscard]] bool repeats_read(const Request& request);
  void run_cycles(psl::Cycle cycles);
  void publish_progress();
  void catch_up(psl::Cycle work);
  Reply run_in_lockstep(psl::Cycle work);
  void note_action();
  void anchor_trace(double delay_ns);
  void run_slice();
  void skip_in_time(psl::Cycle skippable);
  void count_skipped();
  psl::Cycle advance(psl::Cycle deadline);
  Reply serve(const Request& request);
  int attach(const Attach& attach);
  void detach(const Request& request);
  Reply access(const Request& request);
  [[nodiscard]] psl::Statistics card_counts() const;
  [[nodiscard]] psl::Statistics counts_of(const AttachedContext& member) const;
  void remove_all();
  [[nodiscard]] bool needs_power_on() const;
  void power_on();
  void power_off();
  bool finish_operation();
  instrument::Activity assess();
  void govern();
  [[nodiscard]] bool may_sleep(instrument::Activity activity);
  void note_wave_end();
  void await_request();
  void rest();
  void doze();
  void note_end();
  void sleep_until_called();
  void check_stalled();
  [[nodiscard]] Hint why_stalled() const;
  [[nodiscard]] bool clock_runs() const;
  /// A C++ AFU, whose clock jumps from one event to the next.
  [[nodiscard]] bool is_event_driven() const { return config_.module->class_name != nullptr; }

  const CardConfig& config_;
  RequestSource& requests_;
  Reporter reporter_;
  IdleGovernor governor_;
  Pacer pacer_;
  HostActivity host_;
  timeline::CardProgress* progress_;  ///< Null unless the card is on a run's timeline.
  /// The burst that was too long to catch up with.
  std::uint64_t endless_burst_ = psl::kNever;
  std::unique_ptr<psl::AfuPort> afu_;
  std::unique_ptr<Instruments> instruments_;
  std::unique_ptr<psl::Psl> psl_;
  psl::Cycle next_assessment_ = 0;
  psl::Cycle last_served_ = 0;
  psl::Cycle skipped_ = 0;                  ///< As far as the record has them.
  std::optional<std::uint32_t> last_read_;  ///< The register, if the last request was a read.
  std::map<unsigned, AttachedContext> attached_;
  bool directed_ = false;
  bool is_served_ = false;
  bool is_fresh_ = false;  ///< Nobody has attached since it was powered on.
  psl::Statistics at_start_;
  Clock::time_point last_look_;
  unsigned assessments_ = 0;
  unsigned polling_slices_ = 0;
  unsigned quiet_looks_ = 0;
  bool called_ = false;
  bool warned_ = false;
  bool stops_early_ = false;
  bool is_settled_ = false;  ///< In lockstep: its state repeats, so no cycle need be run.
};

}  // namespace caper::runtime
