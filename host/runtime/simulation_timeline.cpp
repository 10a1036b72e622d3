// The part of a Simulation that keeps its card in step with a timed host.
#include "host/runtime/simulation.hpp"

namespace caper::runtime {
namespace {

// RTL that has been silent for longer is taken to have finished its job.
constexpr psl::Cycle kLull = 32;
// An AFU may stream until it is told to stop, and that must not take the simulator for ever.
constexpr std::chrono::seconds kLongestCatchUp{2};

}  // namespace

// The program is quicker than the simulator, so its access may be meant for a later time.
void Simulation::catch_up(psl::Cycle work) {
  if (config_.is_lockstep) return static_cast<void>(run_in_lockstep(work));
  const psl::Statistics& counts = config_.record->statistics;
  const std::uint64_t burst = counts.burst_count;
  std::optional<Clock::time_point> deadline;
  while (progress_->work_at(psl_->now()) < work && clock_runs() && burst != endless_burst_ &&
         config_.record->activity != instrument::Activity::Polling && !requests_.stop_requested()) {
    const psl::Cycle quiet = psl_->quiet_cycles();
    const bool is_at_work = is_event_driven()
                                ? quiet != psl::kNever
                                : psl_->in_flight() != 0 || afu_->has_work_due() ||
                                      progress_->work_at(psl_->now()) < progress_->work() + kLull;
    if (!is_at_work) return;
    const psl::Cycle step =
        is_event_driven() ? quiet + kEventDrivenSlice : psl_->skippable_cycles() + kSlice;
    run_cycles(std::min(step, work - progress_->work_at(psl_->now())));
    if (psl_->now() < next_assessment_) continue;
    assess();
    if (!deadline) deadline = Clock::now() + kLongestCatchUp;
    if (Clock::now() > *deadline) endless_burst_ = burst;
  }
}

Reply Simulation::run_in_lockstep(psl::Cycle work) {
  stops_early_ = false;
  const auto quiet = [this] {
    if (!clock_runs() || is_settled_) return psl::kNever;
    if (is_event_driven()) return psl_->quiet_cycles();
    const psl::Cycle skippable = psl_->skippable_cycles();
    return skippable < kWornClock ? std::min(skippable, kLongestSkip) : psl::kNever;
  };
  const auto position = [this] { return progress_->work_at(psl_->now()); };
  while (position() < work && quiet() != psl::kNever && !stops_early_ &&
         !requests_.stop_requested()) {
    run_cycles(std::min(quiet() + kSlice, work - position()));
    if (psl_->now() < next_assessment_) continue;
    is_settled_ = assess() == instrument::Activity::Idle;
    if (++assessments_ % kAssessmentsPerLook == 0) Watchdog::feed();
  }
  return {.error = 0,
          .data = quiet() != psl::kNever ? position() + quiet() : psl::kNever,
          .work = progress_->work(),
          .work_if_busy = position()};
}

AfuAccess Simulation::access_of(const psl::Command& command, bool stores, psl::Address& address,
                                std::size_t& bytes) const {
  AfuAccess access{.cycle = psl_->now(),
                   .opcode = command.opcode,
                   .tag = command.tag,
                   .card = static_cast<std::uint8_t>(config_.record->card),
                   .line_bytes = static_cast<std::uint8_t>(config_.parameters.line_bytes()),
                   .stores = stores,
                   .is_exact = stores || command.opcode == psl::Opcode::ReadPna};
  psl::CommandOrigin origin = afu_->origin_of(command.tag);
  if (const psl::AxiBurst* burst = afu_->burst_of(command.tag)) {
    access.port = &config_.module->axi->ports[burst->port];
    access.tag = static_cast<std::uint16_t>(burst->id);
    if (burst->stream || burst->type == psl::AxiBurst::Type::Incr) {
      const psl::Address end =
          burst->stream ? psl::kNever
                        : (burst->address / burst->beat_bytes + burst->beats) * burst->beat_bytes;
      origin = {.address = burst->address, .bytes = end - burst->address};
    }
  }
  access.file = origin.file;
  access.line = origin.line;
  if (access.is_exact || origin.bytes == 0) return access;
  access.is_exact = true;
  const psl::Address end = std::min(address + bytes, origin.address + origin.bytes);
  address = std::max(address, origin.address);
  bytes = end - std::min(end, address);
  return access;
}

void Simulation::note_action() {
  const psl::Statistics& counts = config_.record->statistics;
  if (progress_ == nullptr || counts.open_burst.commands != 0) return;
  progress_->begin_burst(counts, psl_->now());
}

void Simulation::anchor_trace(double delay_ns) {
  if (!config_.clock || !instruments_->traces() || psl_->in_flight() != 0) return;
  const timeline::CardProgress& progress = config_.clock->progress();
  const double worked_until =
      progress.origin + static_cast<double>(progress.work()) * 1000 / config_.parameters.clock_mhz;
  instruments_->trace(instrument::ClockAnchor{
      psl_->now(), std::max(progress.request_time + delay_ns, worked_until)});
}

}  // namespace caper::runtime
