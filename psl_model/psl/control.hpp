#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "psl/port.hpp"
#include "psl/shared_parts.hpp"

namespace caper::psl {

enum class JobState : std::uint8_t {
  PoweredOn,  ///< Not reset yet, so its outputs mean nothing.
  Resetting,
  Stopped,
  Starting,
  Running,
  Ended,  ///< It raised ah_jdone by itself.
  Halted,
};

/// The job and MMIO interfaces. The host has one operation under way at a time.
class Control {
 public:
  /// The pause before the first Reset, and after each Reset and Start. Existing AFUs need a few
  /// cycles to leave reset, and some pulse ah_jdone twice.
  static constexpr Cycle kSettleCycles = 64;

  /// The least pause after ah_mmack, so that a second one isn't taken to answer the next access.
  static constexpr Cycle kAccessGap = 4;
  static constexpr Cycle kAccessGapUnderChaos = 32;

  explicit Control(SharedParts& shared) : shared_(shared) {}

  void reset(Cycle now);
  void start(Cycle now, std::uint64_t wed);
  /// Does nothing unless the AFU is running. It gets `grace` cycles beyond the usual limit.
  void llcmd(Cycle now, Llcmd operation, unsigned handle, Cycle grace);
  void access(Cycle now, const MmioAccess& access);

  [[nodiscard]] bool busy() const { return step_ != Step::None; }
  [[nodiscard]] JobState state() const { return state_; }
  [[nodiscard]] bool takes_commands() const {
    return state_ >= JobState::Stopped && state_ != JobState::Halted && !failed_;
  }
  /// When an access begun now would reach the AFU.
  [[nodiscard]] Cycle next_access(Cycle now) const { return std::max(now, gap_end_); }
  /// The result of the last read.
  [[nodiscard]] std::uint64_t mmio_data() const { return mmio_.data; }

  /// The first cycle in which drive() has something to do.
  [[nodiscard]] Cycle due() const { return step_due_ < timebase_due_ ? step_due_ : timebase_due_; }
  void drive(Cycle now, ToAfu& out);
  void observe(Cycle now, const FromAfu& bus);
  void halt(const std::string& reason);

 private:
  enum class Step : std::uint8_t {
    None,
    SendReset,
    AwaitDone,
    SendStart,
    AwaitRunning,
    Settle,
    SendLlcmd,
    AwaitJobAck,
    SendMmio,
    AwaitAck,
  };

  void go(Step step, Cycle due);
  void take_step(Cycle now, ToAfu& out);
  void observe_done(Cycle now, const FromAfu& bus);
  void observe_ack(Cycle now, const FromAfu& bus);
  void observe_job_ack(Cycle now);
  void give_up(Cycle now, const Rule& rule, const char* signal, const std::string& cause);
  [[nodiscard]] std::string describe_llcmd() const;
  [[nodiscard]] std::string describe_access() const;

  SharedParts& shared_;
  JobState state_ = JobState::PoweredOn;
  Step step_ = Step::None;
  Cycle step_due_ = kNever;
  Cycle timebase_due_ = kNever;
  Cycle sent_ = 0;
  Cycle grace_ = 0;
  Cycle gap_end_ = 0;
  Cycle last_done_ = 0;
  Cycle last_job_ack_ = 0;
  bool failed_ = false;
  bool ever_started_ = false;
  std::uint64_t operand_ = 0;
  MmioAccess mmio_;
};

}  // namespace caper::psl
