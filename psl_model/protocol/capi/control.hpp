#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "psl_model/interface/descriptor.hpp"
#include "psl_model/interface/port.hpp"
#include "psl_model/protocol/capi/protocol_parts.hpp"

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

  /// Under chaos: how long ah_jdone may lag behind the fall of ah_jrunning, and how long an access
  /// may take before responses are held back for it.
  static constexpr Cycle kDoneLimit = 4096;
  static constexpr Cycle kPromptAccess = 32;

  explicit Control(ProtocolParts& shared) : shared_(shared) {}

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
  /// Under chaos: ah_jrunning has fallen, and it is too early to say that no ah_jdone follows.
  [[nodiscard]] bool awaits_done() const { return done_due_ != kNever; }
  /// When an access begun now would reach the AFU.
  [[nodiscard]] Cycle next_access(Cycle now) const { return std::max(now, gap_end_); }
  /// The result of the last read.
  [[nodiscard]] std::uint64_t mmio_data() const { return mmio_.data; }

  /// The first cycle in which drive() has something to do.
  [[nodiscard]] Cycle due() const { return due_; }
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
  void reschedule() { due_ = std::min({step_due_, timebase_due_, done_due_}); }
  void stop_timers();
  void check_descriptor(Cycle now, const Descriptor& descriptor);
  /// Under chaos: whether a card would keep this access from the AFU.
  bool refuses_access(Cycle now);
  void observe_timebase_request(Cycle now);
  void note_descriptor_word();
  void take_step(Cycle now, ToAfu& out);
  void observe_done(Cycle now, const FromAfu& bus);
  void observe_ack(Cycle now, const FromAfu& bus);
  void observe_job_ack(Cycle now);
  void give_up(Cycle now, const Rule& rule, const char* signal, const std::string& cause);
  [[nodiscard]] std::string describe_llcmd() const;
  [[nodiscard]] std::string describe_access() const;

  ProtocolParts& shared_;
  JobState state_ = JobState::PoweredOn;
  Step step_ = Step::None;
  Cycle step_due_ = kNever;
  Cycle timebase_due_ = kNever;
  Cycle done_due_ = kNever;
  /// The soonest of those three.
  Cycle due_ = kNever;
  Cycle sent_ = 0;
  Cycle grace_ = 0;
  Cycle gap_end_ = 0;
  Cycle last_done_ = 0;
  Cycle last_job_ack_ = 0;
  Cycle last_timebase_request_ = 0;
  /// The pulses of ah_jdone that prove nothing: any before the first Reset is over, and that of a
  /// job which ends just as a Reset comes.
  Cycle excused_dones_ = kNever;
  bool yielded_ = false;
  bool failed_ = false;
  bool ever_started_ = false;
  std::uint64_t operand_ = 0;
  MmioAccess mmio_;
  /// As the host has read it.
  std::array<std::uint64_t, 10> descriptor_words_{};
  std::optional<Descriptor> descriptor_;
};

}  // namespace caper::psl
