#include "host/runtime/simulation.hpp"

#include <fmt/core.h>

#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "host/base/threads.hpp"

namespace caper::runtime {
namespace {

using namespace std::chrono_literals;
using psl::JobState;

// Just after a call the slices are short, as another tends to follow.
constexpr psl::Cycle kAttentiveSlice = 2;
constexpr psl::Cycle kPollingPeriod = 64;
constexpr psl::Cycle kAdvanceSlice = 4096;

// While no program is known to wait for it, RTL skips no faster than a small design is simulated.
constexpr double kUnawaitedMhz = 25;

// A C++ AFU's slice is over so soon that it gets several between two sleeps.
constexpr unsigned kPollingSlicesPerSleep = 32;
// Waking from a sleep takes longer than a small job does.
constexpr auto kWaitBeforeSleep = 100us;
constexpr auto kBetweenSamplerLooks = 1ms;

// A program that checks on its AFU every second is not yet waiting in vain.
constexpr auto kLookInterval = 250ms;
constexpr unsigned kQuietLooks = 6;

constinit thread_local Simulation* own_simulation = nullptr;

}  // namespace

Simulation& Simulation::current() { return *own_simulation; }

void Simulation::run() {
  const CardThread card_thread;
  Watchdog watchdog(config_);
  own_simulation = this;
  config_.coherence_bus->join();
  try {
    while (!requests_.stop_requested()) step();
    if (!attached_.empty()) {
      psl_->let_burst_end();
      psl_->reset();
    }
  } catch (const std::exception& error) {
    reporter_.on_halt(std::string("the card has failed: ") + error.what());
  }
  power_off();
  config_.coherence_bus->leave();
}

void Simulation::step() {
  if (requests_.has_pending()) {
    if (requests_.stop_requested()) return;
    // A program that polls a register would leave the AFU almost no time on a shared core, or for
    // the other contexts, and RTL no cycles to skip.
    const bool polls_rtl = !is_event_driven() && repeats_read(requests_.request());
    if (!config_.is_lockstep && clock_runs() && (is_event_driven() || psl_->in_flight() != 0) &&
        (polls_rtl || attached_.size() > 1 || requests_.caller_shares_core())) {
      const psl::Cycle quiet = psl_->quiet_cycles();
      if (quiet != psl::kNever) run_cycles(quiet + IdleGovernor::kSliceCycles);
    }
    if (progress_ != nullptr) progress_->begin_slice();
    const Reply reply = serve(requests_.request());
    publish_progress();
    note_end();
    note_wave_end();
    count_skipped();
    requests_.answer(reply);
    pacer_.reset();
    last_served_ = psl_ ? psl_->now() : 0;
    called_ = true;
  } else if (clock_runs()) {
    config_.is_lockstep ? await_request() : run_slice();
  } else {
    sleep_until_called();
  }
}

bool Simulation::repeats_read(const Request& request) {
  const bool reads = request.kind == Request::Kind::Mmio && request.mmio.read;
  const auto before =
      std::exchange(last_read_, reads ? std::optional(request.mmio.offset) : std::nullopt);
  return reads && before == last_read_;
}

void Simulation::run_cycles(psl::Cycle cycles) {
  if (progress_ == nullptr) return psl_->run(cycles);
  progress_->begin_slice();
  psl_->run(cycles);
  publish_progress();
}

void Simulation::publish_progress() {
  if (progress_ == nullptr || !psl_) return;
  progress_->end_slice(config_.record->statistics, psl_->now(), psl_->in_flight() != 0);
}

void Simulation::run_slice() {
  const bool is_attentive = psl_->now() - last_served_ < kPollingPeriod;
  if (is_event_driven()) {
    const psl::Cycle quiet = psl_->quiet_cycles();
    if (quiet == psl::kNever) return rest();
    run_cycles(quiet + kEventDrivenSlice);
  } else if (const psl::Cycle skippable = psl_->skippable_cycles(); psl_->has_work_due()) {
    pacer_.reset();
    run_cycles(skippable + (skippable == 0 && is_attentive ? kAttentiveSlice : kSlice));
  } else if (skippable != 0 && !is_attentive && !governor_.repeats()) {
    skip_in_time(skippable);
  } else {
    run_cycles(is_attentive ? kAttentiveSlice : kSlice);
  }
  if (psl_->now() >= next_assessment_) govern();
}

void Simulation::skip_in_time(psl::Cycle skippable) {
  const double card_mhz = config_.parameters.clock_mhz;
  const double mhz = reporter_.is_any_awaited() ? card_mhz : std::min(card_mhz, kUnawaitedMhz);
  const psl::Cycle allowed = pacer_.allow(psl_->now(), Clock::now(), mhz);
  if (allowed >= std::min(skippable, IdleGovernor::kSliceCycles))
    run_cycles(std::min(allowed, skippable));
  if (allowed >= skippable) return;
  const Clock::duration sleep = pacer_.sleep_for(skippable - allowed, mhz);
  if (sleep == Clock::duration()) return std::this_thread::yield();
  requests_.sleep(sleep);
  check_stalled();
}

void Simulation::count_skipped() {
  if (psl_)
    config_.record->skipped_cycles +=
        psl_->skipped_cycles() - std::exchange(skipped_, psl_->skipped_cycles());
}

psl::Cycle Simulation::advance(psl::Cycle deadline) {
  const psl::Cycle now = psl_->now();
  if (deadline <= now) return now;
  const psl::Cycle quiet = psl_->quiet_cycles();
  if (!clock_runs() || quiet == psl::kNever) return psl::kNever;
  const psl::Cycle waiting = std::max(quiet, std::min(psl_->skippable_cycles(), kLongestSkip));
  psl_->run(std::min(deadline - now, waiting + kAdvanceSlice));
  return psl_->now();
}

bool Simulation::clock_runs() const {
  if (attached_.empty()) return false;
  return psl_->state() == JobState::Running ||
         (psl_->state() == JobState::Ended && psl_->in_flight() != 0);
}

Reply Simulation::serve(const Request& request) {
  if (request.requester != nullptr && !reporter_.listens_to(request.handle, request.requester))
    return {};
  switch (request.kind) {
    case Request::Kind::PowerOn:
      if (needs_power_on()) power_on();
      return {.error = finish_operation() ? 0 : EIO};
    case Request::Kind::Attach:
      return {.error = attach(*request.attach)};
    case Request::Kind::Detach:
      detach(request);
      return {.error = 0};
    case Request::Kind::Mmio:
      return access(request);
    case Request::Kind::Statistics:
      psl_->let_burst_end();
      *request.statistics = counts_of(attached_.at(request.handle));
      return {.error = 0};
    case Request::Kind::CatchUp:
      if (config_.is_lockstep && psl_) return run_in_lockstep(request.deadline);
      if (progress_ != nullptr && psl_) catch_up(request.deadline);
      return {.error = 0, .data = psl::kNever};
    case Request::Kind::Advance:
      break;
  }
  return {.error = 0, .data = advance(request.deadline)};
}

int Simulation::attach(const Attach& attach) {
  const psl::Attachment& program = attach.attachment;
  const bool directed = attach.slot.directed();
  if (needs_power_on() && serve({.kind = Request::Kind::PowerOn}).error != 0) return EIO;
  // In directed mode the AFU runs on from one context to the next, until it ends by itself.
  const bool joins = directed && directed_ && psl_->state() == JobState::Running;
  if (!joins) {
    remove_all();
    at_start_ = card_counts();
    config_.record->dropped = at_start_.commands - at_start_.responses;
    psl_->reset();
    if (!finish_operation()) return EIO;
  }
  unsigned interrupts = program.interrupts;
  for (const auto& [handle, member] : attached_) interrupts += member.interrupts;
  if (interrupts > psl::kMaxInterrupts) return ENOSPC;

  directed_ = directed;
  is_fresh_ = is_settled_ = false;
  is_served_ = attach.client != 0;
  warned_ = false;
  config_.record->activity = instrument::Activity::Working;
  attached_[program.handle] = {attach.slot.window, program.interrupts,
                               directed ? program.counts : nullptr};
  reporter_.listen(program.handle, attach.events);
  const pid_t process = attach.client != 0 ? attach.client : config_.target;
  instruments_->attach(program.space, process);
  reporter_.note_process(process);
  anchor_trace(config_.parameters.mmio_write_ns);
  if (!joins) directed ? psl_->start() : psl_->start(program);
  if (directed && finish_operation()) psl_->add(program);
  note_action();
  return finish_operation() ? 0 : EIO;
}

void Simulation::detach(const Request& request) {
  const unsigned handle = request.handle;
  if (!attached_.contains(handle)) return;
  psl_->let_burst_end();
  if (request.statistics != nullptr) *request.statistics = counts_of(attached_.at(handle));
  anchor_trace(0);
  attached_.erase(handle);
  reporter_.remove(handle);
  if (directed_) {
    psl_->terminate(handle);
    if (finish_operation()) psl_->remove(handle);
    finish_operation();
    psl_->release(handle);
  } else {
    psl_->reset();
    finish_operation();
  }
}

Reply Simulation::access(const Request& request) {
  psl::MmioAccess access = request.mmio;
  if (!access.descriptor) {
    const Window& window = attached_.at(request.handle).window;
    if (access.offset >= window.bytes) return {.error = EINVAL};
    access.offset += window.offset;
  }
  Reply reply;
  const bool is_timed = progress_ != nullptr && !access.descriptor;
  if (is_timed) catch_up(request.deadline);
  if (!access.read) psl_->let_burst_end();
  if (is_timed) {
    publish_progress();
    progress_->begin_slice();
    reply.work = progress_->work();
    reply.work_if_busy = progress_->work_at(psl_->now());
  }
  const psl::Parameters& parameters = config_.parameters;
  if (!access.descriptor)
    anchor_trace(access.read ? parameters.mmio_read_ns / 2 : parameters.mmio_write_ns);
  is_settled_ = false;
  psl_->access(access, request.handle);
  reply.begins_burst = !access.read && config_.record->statistics.open_burst.commands == 0;
  if (is_timed && !access.read) note_action();
  reply.error = finish_operation() ? 0 : EIO;
  reply.data = psl_->mmio_data();
  return reply;
}

psl::Statistics Simulation::card_counts() const {
  // Another card's thread counts the snoops that it causes here.
  const std::lock_guard turn(*config_.coherence_bus);
  return config_.record->statistics;
}

psl::Statistics Simulation::counts_of(const AttachedContext& member) const {
  if (member.share != nullptr) return *member.share;
  psl::Statistics counts = card_counts();
  psl::accumulate(counts, at_start_, std::minus<>());
  return counts;
}

void Simulation::remove_all() {
  attached_.clear();
  reporter_.remove(psl::kEveryContext);
}

bool Simulation::finish_operation() {
  while (psl_->busy() && !requests_.stop_requested()) psl_->run(IdleGovernor::kSliceCycles);
  return !psl_->busy() && psl_->state() != JobState::Halted;
}

bool Simulation::needs_power_on() const {
  if (!psl_ || psl_->state() == JobState::Halted) return true;
  const psl::AxiLayout* axi = config_.module->axi;
  const bool is_past_reset = axi != nullptr && !axi->has_reset && !is_fresh_;
  return attached_.empty() && (psl_->now() > kWornClock || is_past_reset);
}

void Simulation::power_on() {
  power_off();
  psl::AfuOptions options{.credits = config_.parameters.credits,
                          .wave_from = config_.wave_from,
                          .wave_to = config_.wave_to,
                          .chaos = config_.parameters.chaos,
                          .seed = config_.parameters.seed,
                          .skips = config_.run == nullptr || !config_.run->evaluates_every_cycle,
                          .clock_mhz = config_.parameters.clock_mhz,
                          .handshake_limit = config_.parameters.handshake_limit,
                          .design = &config_.parameters.design};
  static std::atomic<std::uint32_t> own_coverage_writes;
  options.coverage_writes = config_.run ? &config_.run->coverage_writes : &own_coverage_writes;
  const std::string plusargs = config_.run ? config_.run->plusargs.str() : "";
  options.plusargs = plusargs;
  std::string wave;
  if (instrument::CardSetup* setup = config_.wave_setup) {
    wave = instrument::wave_file(setup->wave.str(), setup->waves_started++);
    options.wave_path = wave.c_str();
    config_.record->wave_open = true;
  }
  config_.record->speed =
      !is_event_driven()
          ? instrument::Speed::Rtl
          : (config_.parameters.goes_fast() ? instrument::Speed::Fast : instrument::Speed::Timed);
  config_.record->opened = true;
  config_.record->under_chaos |= options.chaos.any();
  afu_.reset(config_.module->create(options));
  instruments_ = std::make_unique<Instruments>(config_, *afu_);
  reporter_.copy_to(instruments_->recorder());
  reporter_.ask(afu_.get());
  const psl::Parameters parameters = config_.module->axi != nullptr
                                         ? psl::behind_axi_bridge(config_.parameters)
                                         : config_.parameters;
  is_fresh_ = true;
  psl_ = std::make_unique<psl::Psl>(parameters, instruments_->port(), *config_.coherence_bus,
                                    reporter_, config_.record->statistics, instruments_->probe());
  governor_ = {};
  next_assessment_ = 0;
  anchor_trace(0);
  psl_->reset();
}

void Simulation::power_off() {
  remove_all();
  if (instruments_ && !instruments_->port().finish()) {
    reporter_.on_halt(std::string("at the end: ") + afu_->halt_reason());
  }
  count_skipped();
  skipped_ = 0;
  psl_.reset();
  directed_ = false;
  reporter_.ask(nullptr);
  afu_.reset();
  reporter_.copy_to(nullptr);
  instruments_.reset();
  config_.record->wave_open = false;
}

instrument::Activity Simulation::assess() {
  next_assessment_ = psl_->now() + IdleGovernor::kSliceCycles;
  instrument::Activity activity =
      governor_.assess({.now = psl_->now(),
                        .progress = psl_->polls().progress(),
                        .rereads = psl_->polls().rereads(),
                        .in_flight = psl_->has_work_due() || afu_->has_work_due(),
                        .state = afu_->state()});
  // One context's waiting must not slow the work for another.
  if (activity == instrument::Activity::Polling && attached_.size() > 1 &&
      psl_->has_silent_context(IdleGovernor::kLongestPollGap)) {
    activity = instrument::Activity::Working;
  }
  return config_.record->activity = activity;
}

void Simulation::govern() {
  const instrument::Activity activity = assess();
  note_wave_end();
  count_skipped();
  if (may_sleep(activity) &&
      (!is_event_driven() || ++polling_slices_ % kPollingSlicesPerSleep == 0)) {
    requests_.sleep(governor_.sleep_after_slice(Clock::now(), activity));
    governor_.woke(Clock::now());
    pacer_.reset();
    check_stalled();
  } else if (++assessments_ % kAssessmentsPerLook == 0) {
    check_stalled();
  }
}

bool Simulation::may_sleep(instrument::Activity activity) {
  if (activity == instrument::Activity::Working || activity == instrument::Activity::Silent)
    return false;
  if (governor_.repeats()) return true;
  // It may be at work after all, so it is slowed only while nobody can be waiting for it.
  if (!reporter_.is_any_awaited() && (is_served_ || !host_.is_active(Clock::now()))) return true;
  governor_.stay_awake();
  return false;
}

void Simulation::note_wave_end() {
  if (psl_ && psl_->now() > 1 && psl_->now() - 1 > config_.wave_to)
    config_.record->wave_open = false;
}

void Simulation::rest() {
  config_.record->activity = instrument::Activity::Idle;
  await_request();
}

void Simulation::await_request() {
  for (const auto start = Clock::now(); Clock::now() - start < kWaitBeforeSleep;) {
    if (requests_.has_pending()) return;
    std::this_thread::yield();
  }
  doze();
}

void Simulation::doze() {
  const bool is_sampling = config_.clock && config_.clock->progress().is_sampling();
  requests_.sleep(is_sampling ? kBetweenSamplerLooks : kLookInterval);
  if (is_sampling) config_.clock->progress().tick(false, false);
  check_stalled();
}

void Simulation::note_end() {
  if (!attached_.empty() && psl_->state() == JobState::Ended && !clock_runs()) {
    reporter_.on_context_end(psl::kEveryContext);
  }
}

void Simulation::sleep_until_called() {
  note_end();
  const bool halted = psl_ && psl_->state() == JobState::Halted;
  config_.record->activity =
      halted ? instrument::Activity::Halted
             : (attached_.empty() ? instrument::Activity::Detached : instrument::Activity::Ended);
  doze();
}

void Simulation::check_stalled() {
  const Clock::time_point now = Clock::now();
  if (now - last_look_ < kLookInterval) return;
  last_look_ = now;
  Watchdog::feed();
  // Otherwise this thread would keep a finished program alive.
  if (only_card_threads_are_left()) requests_.ask_to_stop();

  const Hint hint = std::exchange(called_, false) ? Hint{} : why_stalled();
  quiet_looks_ = hint.text.empty() ? 0 : quiet_looks_ + 1;
  const bool plain =
      config_.record->activity == instrument::Activity::Ended && reporter_.waiting_context();
  if (!hint.text.empty() && (plain || quiet_looks_ >= kQuietLooks) &&
      !std::exchange(warned_, true)) {
    reporter_.notify(hint.context, hint.text);
  }
}

Simulation::Hint Simulation::why_stalled() const {
  if (attached_.empty() || psl_->state() == JobState::Halted) return {};
  if (psl_->state() == JobState::Ended) {
    return {
        "the AFU has ended its job (ah_jdone), so nothing that the program waits for will come"};
  }
  if (!psl_->afu_running()) return {"the AFU has dropped ah_jrunning, but never raised ah_jdone"};
  if (const psl::TransactionState* failed = psl_->unrestarted(); failed && psl_->in_flight() == 0) {
    return {
        fmt::format("{}, of cycle {}, got {}, and the AFU has sent no restart",
                    psl::describe(failed->command), failed->issued, psl::name_of(failed->response)),
        failed->command.context};
  }
  const std::optional<unsigned> waiting = reporter_.waiting_context();
  if (config_.record->activity == instrument::Activity::Idle && waiting) {
    return {"the program waits for an event, but the AFU is idle until the next MMIO access",
            *waiting};
  }
  return {};
}

}  // namespace caper::runtime
