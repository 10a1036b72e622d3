#include "runtime/simulation.hpp"

#include <fmt/core.h>

#include <exception>
#include <thread>
#include <utility>

#include "runtime/threads.hpp"

namespace caper::runtime {
namespace {

using namespace std::chrono_literals;
using psl::JobState;

// The cycles between looks at the mailbox: few just after a call, as another tends to follow.
constexpr psl::Cycle kAttentiveSlice = 2;
constexpr psl::Cycle kAttentiveSpell = 64;
constexpr psl::Cycle kSlice = 32;
constexpr psl::Cycle kLeapingSlice = 512;
constexpr psl::Cycle kAdvanceSlice = 4096;

// A C++ AFU's slice is over so soon that it gets several between two sleeps.
constexpr unsigned kPollingSlicesPerSleep = 32;
// Waking from a sleep takes longer than a small job does.
constexpr auto kWaitBeforeSleep = 100us;

// A program that checks on its AFU every second is not yet waiting in vain.
constexpr auto kLookInterval = 250ms;
constexpr unsigned kQuietLooks = 6;
constexpr unsigned kAssessmentsPerLook = 16;

}  // namespace

void Simulation::run() {
  try {
    while (!mailbox_.stop_requested()) step();
    if (attached_) {
      psl_->let_burst_end();
      psl_->reset();
    }
  } catch (const std::exception& error) {
    reporter_.on_halt(std::string("the card has failed: ") + error.what());
  }
  reporter_.listen(nullptr);
  power_off();
}

void Simulation::step() {
  if (mailbox_.has_news()) {
    if (mailbox_.stop_requested()) return;
    // On a shared core, a program that polls a register would leave the AFU almost no time.
    if (clock_runs() && (leaps() || psl_->in_flight() != 0) && mailbox_.caller_shares_core()) {
      const psl::Cycle quiet = psl_->quiet_cycles();
      if (quiet != psl::kNever) psl_->run(quiet + IdleGovernor::kBurst);
    }
    const Reply reply = serve(mailbox_.request());
    note_end();
    mailbox_.answer(reply);
    last_served_ = psl_->now();
    called_ = true;
  } else if (clock_runs()) {
    run_slice();
  } else {
    sleep_until_called();
  }
}

void Simulation::run_slice() {
  if (leaps()) {
    const psl::Cycle quiet = psl_->quiet_cycles();
    if (quiet == psl::kNever) return rest();
    psl_->run(quiet + kLeapingSlice);
  } else {
    psl_->run(psl_->now() - last_served_ < kAttentiveSpell ? kAttentiveSlice : kSlice);
  }
  if (psl_->now() >= next_assessment_) govern();
}

psl::Cycle Simulation::advance(psl::Cycle deadline) {
  const psl::Cycle now = psl_->now();
  if (deadline <= now) return now;
  const psl::Cycle quiet = psl_->quiet_cycles();
  if (!clock_runs() || quiet == psl::kNever) return psl::kNever;
  psl_->run(std::min(deadline - now, quiet + kAdvanceSlice));
  return psl_->now();
}

bool Simulation::clock_runs() const {
  if (!attached_) return false;
  return psl_->state() == JobState::Running ||
         (psl_->state() == JobState::Ended && psl_->in_flight() != 0);
}

Reply Simulation::serve(const Request& request) {
  if (request.asker != nullptr && !reporter_.listens_to(request.asker)) return {};
  switch (request.kind) {
    case Request::Kind::PowerOn:
      if (!psl_ || psl_->state() == JobState::Halted) power_on();
      break;
    case Request::Kind::Attach:
      psl_->reset();
      if (!finish_operation()) break;
      attached_ = true;
      warned_ = false;
      config_.record->activity = Activity::Working;
      reporter_.listen(request.attach->events);
      psl_->start(request.attach->attachment);
      break;
    case Request::Kind::Detach:
      psl_->let_burst_end();
      attached_ = false;
      reporter_.listen(nullptr);
      psl_->reset();
      break;
    case Request::Kind::Mmio:
      if (!request.mmio.read) psl_->let_burst_end();
      psl_->access(request.mmio);
      break;
    case Request::Kind::Statistics:
      psl_->let_burst_end();
      *request.statistics = config_.record->statistics;
      return {.ok = true};
    case Request::Kind::Advance:
      return {.ok = true, .data = advance(request.deadline)};
  }
  const bool ok = finish_operation();
  return {.ok = ok, .data = psl_->mmio_data()};
}

bool Simulation::finish_operation() {
  while (psl_->busy() && !mailbox_.stop_requested()) psl_->run(IdleGovernor::kBurst);
  return !psl_->busy() && psl_->state() != JobState::Halted;
}

void Simulation::power_on() {
  power_off();
  psl::AfuOptions options{.credits = config_.parameters.credits,
                          .wave_from = config_.wave_from,
                          .wave_to = config_.wave_to,
                          .chaos = config_.parameters.chaos,
                          .seed = config_.parameters.seed};
  std::string wave;
  if (CardSetup* setup = config_.wave_setup) {
    wave = wave_file(setup->wave.str(), setup->waves_started++);
    options.wave_path = wave.c_str();
    config_.record->wave_open = true;
  }
  config_.record->speed =
      !leaps() ? Speed::Rtl : (config_.parameters.goes_fast() ? Speed::Fast : Speed::Timed);
  config_.record->under_chaos |= options.chaos.any();
  afu_.reset(config_.module->create(options));
  psl_ = std::make_unique<psl::Psl>(config_.parameters, *afu_, *config_.fabric, reporter_,
                                    config_.record->statistics);
  governor_ = {};
  next_assessment_ = 0;
  psl_->reset();
}

void Simulation::power_off() {
  attached_ = false;
  if (afu_ && !afu_->finish()) reporter_.on_halt(std::string("at the end: ") + afu_->halt_reason());
  psl_.reset();
  afu_.reset();
  config_.record->wave_open = false;
}

void Simulation::govern() {
  next_assessment_ = psl_->now() + IdleGovernor::kBurst;
  const Activity activity = governor_.assess({.now = psl_->now(),
                                              .progress = psl_->polls().progress(),
                                              .rereads = psl_->polls().rereads(),
                                              .in_flight = psl_->has_work_due(),
                                              .state = afu_->state()});
  config_.record->activity = activity;
  if ((activity == Activity::Polling || activity == Activity::Idle) &&
      (!leaps() || ++polling_slices_ % kPollingSlicesPerSleep == 0)) {
    mailbox_.sleep(governor_.sleep_after_burst(Clock::now()));
    governor_.woke(Clock::now());
    look_around();
  } else if (++assessments_ % kAssessmentsPerLook == 0) {
    look_around();
  }
}

void Simulation::rest() {
  config_.record->activity = Activity::Idle;
  for (const auto start = Clock::now(); Clock::now() - start < kWaitBeforeSleep;) {
    if (mailbox_.has_news()) return;
    std::this_thread::yield();
  }
  mailbox_.sleep(kLookInterval);
  look_around();
}

void Simulation::note_end() {
  if (attached_ && psl_->state() == JobState::Ended && !clock_runs()) reporter_.on_end();
}

void Simulation::sleep_until_called() {
  note_end();
  const bool halted = psl_ && psl_->state() == JobState::Halted;
  config_.record->activity =
      halted ? Activity::Halted : (attached_ ? Activity::Ended : Activity::Detached);
  mailbox_.sleep(kLookInterval);
  look_around();
}

void Simulation::look_around() {
  const Clock::time_point now = Clock::now();
  if (now - last_look_ < kLookInterval) return;
  last_look_ = now;
  // Otherwise this thread would keep a finished program alive.
  if (only_card_threads_are_left()) mailbox_.ask_to_stop();

  const std::string reason = std::exchange(called_, false) ? "" : why_waiting_is_vain();
  quiet_looks_ = reason.empty() ? 0 : quiet_looks_ + 1;
  const bool plain =
      config_.record->activity == Activity::Ended && reporter_.program_awaits_event();
  if (!reason.empty() && (plain || quiet_looks_ >= kQuietLooks) && !std::exchange(warned_, true)) {
    reporter_.tell(reason);
  }
}

std::string Simulation::why_waiting_is_vain() const {
  if (!attached_ || psl_->state() == JobState::Halted) return {};
  if (psl_->state() == JobState::Ended) {
    return "the AFU has ended its job (ah_jdone), so nothing that the program waits for will come";
  }
  if (!psl_->afu_running()) return "the AFU has dropped ah_jrunning, but never raised ah_jdone";
  if (const psl::Progress* failed = psl_->unrestarted(); failed && psl_->in_flight() == 0) {
    return fmt::format("{}, of cycle {}, got {}, and the AFU has sent no restart",
                       psl::describe(failed->command), failed->issued,
                       psl::name_of(failed->response));
  }
  if (config_.record->activity == Activity::Idle && reporter_.program_awaits_event()) {
    return "the program waits for an event, but the AFU is idle until the next MMIO access";
  }
  return {};
}

}  // namespace caper::runtime
