#include "psl/control.hpp"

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
}

void Control::reset(Cycle now) {
  if (state_ == JobState::Halted) return;
  go(Step::SendReset, state_ == JobState::PoweredOn ? now + kSettleCycles : now);
  state_ = JobState::Resetting;
  timebase_due_ = kNever;
  failed_ = false;
}

void Control::start(Cycle now, std::uint64_t wed) {
  if (state_ == JobState::Halted) return;
  operand_ = wed;
  ever_started_ = true;
  state_ = JobState::Starting;
  go(Step::SendStart, now);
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
  go(Step::SendMmio, next_access(now));
}

[[gnu::noinline]] void Control::drive(Cycle now, ToAfu& out) {
  if (step_due_ <= now) {
    take_step(now, out);
    if ((out.signals & ToAfu::kJob) != 0) {
      shared_.lookout.tell([&] { return seen::JobCommand{now, out.job, out.job_operand}; });
    }
    if ((out.signals & ToAfu::kMmio) != 0) {
      shared_.lookout.tell([&] { return seen::Mmio{now, mmio_}; });
    }
  }
  if (timebase_due_ <= now && (out.signals & ToAfu::kJob) != 0) timebase_due_ = now + 1;
  if (timebase_due_ <= now) {
    const double ticks = static_cast<double>(now) * kTimebaseMhz / shared_.parameters.clock_mhz;
    send_job(out, JobOpcode::Timebase, static_cast<std::uint64_t>(ticks));
    timebase_due_ = kNever;
  }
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
      break;
    case Step::AwaitDone:
      give_up(now, rules::kNoReset, "ah_jdone", "Reset");
      break;
    case Step::AwaitRunning:
      give_up(now, rules::kNoStart, "ah_jrunning", "Start");
      break;
    case Step::AwaitAck:
      give_up(now, rules::kNoAck, "ah_mmack", describe_access());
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
    timebase_due_ = now + 1;
  }
}

void Control::observe_done(Cycle now, const FromAfu& bus) {
  const bool rose = last_done_ + 1 != now;
  last_done_ = now;
  // What the AFU shows in the cycle of a job command was decided before it saw the command.
  const bool ends_reset = step_ == Step::AwaitDone && now > sent_;
  const bool ends_job =
      rose && (state_ == JobState::Running || (step_ == Step::AwaitRunning && now > sent_));
  if (!ends_reset && !ends_job) return;

  if (bus.running) shared_.checker.report(now, rules::kDoneWhileRunning, "");
  if (ends_reset || step_ == Step::AwaitRunning) go(Step::Settle, now + kSettleCycles);
  if (ends_reset) return;
  shared_.lookout.tell([&] { return seen::JobDone{now, bus.job_error}; });
  if (step_ == Step::SendLlcmd || step_ == Step::AwaitJobAck) go(Step::None, kNever);
  state_ = JobState::Ended;
  timebase_due_ = kNever;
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
    if (shared_.chaos.does(ChaosKind::Rules) && !mmio_.doubleword &&
        bus.mmio_data >> 32 != mmio_.data) {
      shared_.checker.report(now, rules::kMmioHalves, describe_access());
    }
  }
  shared_.lookout.tell([&] { return seen::MmioAck{now, mmio_.data}; });
  gap_end_ = now + 1 + (shared_.chaos.on() ? kAccessGapUnderChaos : kAccessGap);
  go(Step::None, kNever);
}

[[gnu::noinline]] void Control::halt(const std::string& reason) {
  if (state_ == JobState::Halted) return;
  state_ = JobState::Halted;
  timebase_due_ = kNever;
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
