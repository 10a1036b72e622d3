#include "psl_model/protocol/capi/control.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace caper::psl {
namespace {

constexpr double kTimebaseMhz = 512;

void send_job(ToAfu& out, JobOpcode opcode, std::uint64_t operand) {
  out.signals |= ToAfu::kJob;
  out.job = opcode;
  out.job_operand = operand;
}

}  // namespace

void Control::go(Step step, Cycle due) {
  step_ = step;
  step_due_ = due;
  shared_.responses_held_from = kNever;
  reschedule();
}

void Control::stop_timers() {
  timebase_due_ = done_due_ = kNever;
  reschedule();
}

void Control::reset(Cycle now) {
  if (state_ == JobState::Halted) return;
  go(Step::SendReset, state_ == JobState::PoweredOn ? now + kSettleCycles : now);
  if (state_ != JobState::PoweredOn) excused_dones_ = state_ == JobState::Running;
  state_ = JobState::Resetting;
  stop_timers();
  failed_ = false;
}

void Control::start(Cycle now, std::uint64_t wed) {
  if (state_ == JobState::Halted) return;
  operand_ = wed;
  ever_started_ = true;
  state_ = JobState::Starting;
  excused_dones_ = 0;
  yielded_ = false;
  go(Step::SendStart, now);
  if (shared_.checker.strict() && descriptor_) check_descriptor(now, *descriptor_);
}

void Control::check_descriptor(Cycle now, const Descriptor& descriptor) {
  constexpr std::uint16_t kDedicatedModel = 0x8010;
  if (const char* flaw = descriptor.flaw()) shared_.checker.report(now, rules::kDescriptor, flaw);
  if (!descriptor.directed() && descriptor.programming_model != kDedicatedModel) {
    shared_.observer.on_warning(
        kEveryContext,
        fmt::format(
            "req_prog_model is {:#06x}, which Linux takes, but IBM's manual asks for {:#06x}",
            descriptor.programming_model, kDedicatedModel));
  }
}

void Control::llcmd(Cycle now, Llcmd operation, unsigned handle, Cycle grace) {
  if (state_ != JobState::Running) return;
  operand_ = llcmd_operand(operation, handle);
  grace_ = grace;
  go(Step::SendLlcmd, next_access(now));
}

void Control::access(Cycle now, const MmioAccess& access) {
  if (state_ == JobState::Halted) return;
  mmio_ = access;
  if (!access.doubleword) mmio_.data = (access.data & 0xFFFF'FFFF) * 0x1'0000'0001;
  if (shared_.checker.strict() && !access.descriptor && refuses_access(now)) {
    mmio_.data = ~std::uint64_t{0} >> (access.doubleword ? 0 : 32);
    return;
  }
  go(Step::SendMmio, next_access(now));
}

bool Control::refuses_access(Cycle now) {
  if (failed_) {
    // The program couldn't have known, and has an error to read already.
    shared_.observer.on_warning(
        kEveryContext, fmt::format("cycle {}: a card would refuse {}, as the AFU has failed [{}]",
                                   now, describe_access(), rules::kMmioWhileStopped.name));
    return false;
  }
  if (state_ != JobState::Running) {
    shared_.checker.report(now, rules::kMmioWhileStopped, describe_access());
  } else if (descriptor_ && !descriptor_->needs_registers) {
    shared_.checker.report(now, rules::kNoRegisters,
                           "the descriptor asks for no problem state area: bit 7 at offset 0x30");
  } else if (descriptor_ && shared_.checker.directed() && !descriptor_->needs_windows) {
    shared_.checker.report(now, rules::kNoRegisters,
                           "in directed mode, Linux maps none unless the descriptor asks for "
                           "per-process windows: bit 6 at offset 0x30");
  } else {
    return false;
  }
  return true;
}

[[gnu::noinline]] void Control::drive(Cycle now, ToAfu& out) {
  if (step_due_ <= now) {
    take_step(now, out);
    if ((out.signals & ToAfu::kJob) != 0) {
      shared_.probe_point.notify([&] { return event::JobCommand{now, out.job, out.job_operand}; });
    }
    if ((out.signals & ToAfu::kMmio) != 0) {
      shared_.probe_point.notify([&] { return event::Mmio{now, mmio_}; });
    }
  }
  if (timebase_due_ <= now && (out.signals & ToAfu::kJob) != 0) timebase_due_ = now + 1;
  if (timebase_due_ <= now) {
    const double ticks = static_cast<double>(now) * kTimebaseMhz / shared_.parameters.clock_mhz;
    send_job(out, JobOpcode::Timebase, static_cast<std::uint64_t>(ticks));
    timebase_due_ = kNever;
  }
  if (done_due_ <= now) {
    shared_.checker.report(now - kDoneLimit, rules::kNoDone, "");
    done_due_ = kNever;
  }
  reschedule();
}

void Control::take_step(Cycle now, ToAfu& out) {
  const Cycle limit = shared_.parameters.handshake_limit;
  const auto await = [&](Step step, Cycle grace = 0) {
    sent_ = now;
    const Cycle from = now + 1 + grace;
    go(step, from + std::min(limit, kNever - from));
  };
  switch (step_) {
    case Step::SendReset:
      send_job(out, JobOpcode::Reset, 0);
      await(Step::AwaitDone);
      break;
    case Step::SendStart:
      send_job(out, JobOpcode::Start, operand_);
      await(Step::AwaitRunning);
      break;
    case Step::SendLlcmd:
      send_job(out, JobOpcode::Llcmd, operand_);
      await(Step::AwaitJobAck, grace_);
      break;
    case Step::AwaitJobAck:
      give_up(now, rules::kNoJobAck, "ah_jcack", describe_llcmd());
      break;
    case Step::SendMmio:
      out.signals |= ToAfu::kMmio;
      out.mmio = mmio_;
      await(Step::AwaitAck);
      if (shared_.checker.strict()) shared_.responses_held_from = now + kPromptAccess;
      break;
    case Step::AwaitDone:
      give_up(now, rules::kNoReset, "ah_jdone", "Reset");
      break;
    case Step::AwaitRunning:
      give_up(now, rules::kNoStart, "ah_jrunning", "Start");
      break;
    case Step::AwaitAck:
      give_up(now, rules::kNoAck, "ah_mmack",
              describe_access() + (shared_.checker.strict()
                                       ? "; it must not wait for a command, so chaos answers none"
                                       : ""));
      break;
    case Step::Settle:
    case Step::None:
      if (state_ == JobState::Resetting) state_ = JobState::Stopped;
      go(Step::None, kNever);
      break;
  }
}

[[gnu::noinline]] void Control::observe(Cycle now, const FromAfu& bus) {
  if (state_ == JobState::Halted || state_ == JobState::PoweredOn) return;
  if ((bus.signals & FromAfu::kMmioAck) != 0) observe_ack(now, bus);
  if (step_ == Step::AwaitRunning && bus.running) {
    state_ = JobState::Running;
    go(Step::Settle, now + kSettleCycles);
  }
  if ((bus.signals & FromAfu::kRunningChanged) != 0 && bus.running &&
      (state_ == JobState::Stopped || state_ == JobState::Ended)) {
    shared_.checker.report(now, rules::kStrayRunning, "");
  }
  if (shared_.checker.strict() && ever_started_) {
    if (state_ == JobState::Running && !bus.running &&
        (bus.signals & FromAfu::kRunningChanged) != 0) {
      done_due_ = now + kDoneLimit;
      reschedule();
    }
    if (bus.yielded && !std::exchange(yielded_, true))
      shared_.checker.report(now, rules::kYield, "");
  }
  if ((bus.signals & FromAfu::kJobAck) != 0) observe_job_ack(now);
  if ((bus.signals & FromAfu::kContextEnded) != 0) {
    if (bus.job_error != 0) {
      ++shared_.statistics.afu_errors;
      shared_.observer.on_afu_error(bus.context, bus.job_error, bus.error_cause, now);
    }
    shared_.observer.on_context_end(bus.context);
  }
  if ((bus.signals & FromAfu::kJobDone) != 0) observe_done(now, bus);
  if ((bus.signals & FromAfu::kTimebaseRequest) != 0 && state_ == JobState::Running) {
    observe_timebase_request(now);
  }
}

void Control::observe_timebase_request(Cycle now) {
  timebase_due_ = now + 1;
  reschedule();
  const Cycle last = std::exchange(last_timebase_request_, now);
  if (!shared_.checker.strict()) return;
  if (last == 0) {
    shared_.observer.on_warning(
        kEveryContext,
        fmt::format("cycle {}: IBM's first PSL has no timebase, and would not answer ah_tbreq",
                    now));
  } else if (last + 1 == now) {
    shared_.checker.report(now, rules::kTimebaseHeld, "");
  }
}

void Control::observe_done(Cycle now, const FromAfu& bus) {
  const bool rose = last_done_ + 1 != now;
  last_done_ = now;
  // What the AFU shows in the cycle of a job command was decided before it saw the command.
  const bool ends_reset = step_ == Step::AwaitDone && now > sent_;
  const bool ends_job =
      rose && (state_ == JobState::Running || (step_ == Step::AwaitRunning && now > sent_));
  if (!ends_reset && !ends_job) {
    // Once is enough for a signal that stays high.
    if (shared_.checker.strict() && excused_dones_-- == 0) {
      shared_.checker.report(now, rules::kStrayDone, "");
    }
    return;
  }

  if (bus.running) shared_.checker.report(now, rules::kDoneWhileRunning, "");
  if (ends_reset || step_ == Step::AwaitRunning) go(Step::Settle, now + kSettleCycles);
  if (ends_reset) {
    if (shared_.checker.strict() && excused_dones_ == 0 && bus.job_error != 0) {
      shared_.checker.report(now, rules::kResetError, "");
    }
    return;
  }
  shared_.probe_point.notify([&] { return event::JobDone{now, bus.job_error}; });
  if (step_ == Step::SendLlcmd || step_ == Step::AwaitJobAck) go(Step::None, kNever);
  state_ = JobState::Ended;
  stop_timers();
  if (bus.job_error != 0) {
    failed_ = true;
    ++shared_.statistics.afu_errors;
    shared_.observer.on_afu_error(kEveryContext, bus.job_error, bus.error_cause, now);
  }
}

void Control::observe_job_ack(Cycle now) {
  const bool rose = std::exchange(last_job_ack_, now) + 1 != now;
  if (step_ == Step::AwaitJobAck) {
    gap_end_ = now + 1 + kAccessGap;
    go(Step::None, kNever);
  } else if (rose && state_ != JobState::Resetting) {
    shared_.checker.report(now, rules::kStrayJobAck, "");
  }
}

void Control::observe_ack(Cycle now, const FromAfu& bus) {
  if (step_ != Step::AwaitAck) {
    if (state_ != JobState::Resetting) {
      shared_.checker.report(now, rules::kStrayAck, "the last was " + describe_access());
    }
    return;
  }
  if (mmio_.read) {
    mmio_.data = mmio_.doubleword ? bus.mmio_data : bus.mmio_data & 0xFFFF'FFFF;
    if (bus.bad_mmio_parity) shared_.checker.report(now, rules::kMmioParity, describe_access());
    if (mmio_.descriptor && mmio_.doubleword) note_descriptor_word();
    if (shared_.checker.strict() && !mmio_.doubleword && bus.mmio_data >> 32 != mmio_.data) {
      shared_.checker.report(now, rules::kMmioHalves, describe_access());
    }
  }
  shared_.probe_point.notify([&] { return event::MmioAck{now, mmio_.data}; });
  gap_end_ = now + 1 + (shared_.chaos.on() ? kAccessGapUnderChaos : kAccessGap);
  go(Step::None, kNever);
}

void Control::note_descriptor_word() {
  const std::size_t index = mmio_.offset / sizeof(std::uint64_t);
  if (index >= descriptor_words_.size()) return;
  descriptor_words_[index] = mmio_.data;
  if (index + 1 == descriptor_words_.size()) {
    descriptor_ = read_descriptor(
        [this](std::uint32_t offset) { return descriptor_words_[offset / sizeof(std::uint64_t)]; });
  }
}

[[gnu::cold, gnu::noinline]] void Control::halt(const std::string& reason) {
  if (state_ == JobState::Halted) return;
  state_ = JobState::Halted;
  stop_timers();
  go(Step::None, kNever);
  const bool suspect = !ever_started_ && shared_.chaos.does(ChaosKind::InitialState);
  shared_.observer.on_halt(
      suspect ? reason + "\n  its registers began at random; try --chaos-except initial-state"
              : reason);
}

void Control::give_up(Cycle now, const Rule& rule, const char* signal, const std::string& cause) {
  halt(shared_.checker.record(now, rule,
                              fmt::format("no {} within {} cycles of {}", signal,
                                          shared_.parameters.handshake_limit, cause)));
}

std::string Control::describe_llcmd() const {
  const auto operation = static_cast<Llcmd>(operand_ >> 48);
  const char* name =
      operation == Llcmd::Add ? "add" : (operation == Llcmd::Remove ? "remove" : "terminate");
  return fmt::format("the LLCMD to {} context {}", name, operand_ & 0xFFFF);
}

std::string Control::describe_access() const {
  return fmt::format("a {}-bit {} {} at offset {:#x}", mmio_.doubleword ? 64 : 32,
                     mmio_.descriptor ? "descriptor" : "MMIO", mmio_.read ? "read" : "write",
                     mmio_.offset);
}

}  // namespace caper::psl
