#include "psl/psl.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace caper::psl {

Psl::Psl(const Parameters& parameters, AfuPort& afu, Fabric& fabric, Observer& observer,
         Statistics& statistics)
    : shared_(parameters, observer, statistics), afu_(afu), pipeline_(shared_, fabric) {
  if (parameters.goes_fast()) afu.use(fast_);
}

void Psl::reset() {
  if (in_burst()) shared_.bursts.note_race();
  shared_.bursts.end();
  shared_.attachment = {};
  forget_commands();
  pipeline_.attach();
  pipeline_.polls().note_progress();
  control_.reset(now_);
}

void Psl::start(const Attachment& attachment) {
  shared_.attachment = attachment;
  shared_.checker.begin_job();
  pipeline_.attach();
  pipeline_.polls().note_progress();
  shared_.chaos.begin_job();
  begin_burst(now_);
  control_.start(now_, attachment.wed);
}

void Psl::access(const MmioAccess& access) {
  pipeline_.polls().note_progress();
  if (!access.read && !access.descriptor) {
    pipeline_.note_host_write();
    if (in_burst()) {
      shared_.bursts.note_race();
    } else {
      pipeline_.settle();
      begin_burst(control_.next_access(now_));
    }
  }
  control_.access(now_, access);
}

void Psl::begin_burst(Cycle arrival) {
  shared_.bursts.begin(arrival, shared_.parameters.cycles(shared_.parameters.mmio_write_ns));
  last_write_ = arrival;
}

bool Psl::in_burst() const {
  if (in_flight() != 0) return true;
  if (state() != JobState::Running || shared_.statistics.responses == 0) return false;
  // Only a C++ AFU can say that it is computing.
  const Cycle next = afu_.next_event();
  return now_ < std::max(pipeline_.last_response(), fast_.last_response()) + kQuietCycles ||
         (next != AfuPort::kEveryCycle && next != kNever &&
          shared_.statistics.open_burst.commands != 0);
}

void Psl::let_burst_end() {
  const Parameters& parameters = shared_.parameters;
  // Room for the longest tail, and an end for an AFU that sends interrupts for ever.
  const Cycle end = now_ + 4 * Chaos::kLongestDelay +
                    2 * parameters.cycles(parameters.interrupt_ns + parameters.write_ns);
  const auto accesses = [this] { return pipeline_.accesses() + fast_.accesses(); };
  const std::uint64_t before = accesses();
  while (now_ < end && pipeline_.accesses_pending() + fast_.in_flight() == 0 &&
         accesses() == before &&
         (in_burst() || (state() == JobState::Running && now_ < last_write_ + kQuietCycles))) {
    const Cycle quiet = quiet_cycles();
    run(quiet == kNever ? kQuietCycles : std::clamp<Cycle>(quiet, 1, end - now_));
  }
}

// Flattened, as calls cost more than most steps do. The rare paths are marked noinline.
[[gnu::flatten]] void Psl::run(Cycle cycles) {
  Statistics& statistics = shared_.statistics;
  const Cycle end = now_ + cycles;
  const bool was_busy = busy();
  while (now_ < end && state() != JobState::Halted && busy() == was_busy) {
    to_afu_.signals = 0;
    if (control_.due() <= now_) [[unlikely]] {
      control_.drive(now_, to_afu_);
      if (state() == JobState::Halted) break;
    }
    const bool was_in_flight = pipeline_.in_flight() != 0;
    pipeline_.drive(now_, to_afu_);

    const Cycle until = std::min(std::min(pipeline_.due(), control_.due()), end);
    const Cycle ran = afu_.advance(to_afu_, from_afu_, busy() == was_busy ? until - now_ : 1);
    now_ += ran;
    statistics.simulated_cycles += ran;
    // The cycle of the last response counts, and those after it don't.
    if (fast_.in_flight() == 0) {
      statistics.busy_cycles += pipeline_.in_flight() != 0 ? ran : Cycle{was_in_flight};
    }
    statistics.credit_stalls += pipeline_.has_credit() ? 0 : ran;
    if (from_afu_.signals != 0) observe(now_ - 1);
  }
  if (state() == JobState::Halted) forget_commands();
  // An AFU that has ended will never unlock, and its clock is about to stop.
  if (state() == JobState::Ended && in_flight() == 0) pipeline_.unlock();
}

Cycle Psl::quiet_cycles() const {
  const Cycle next = std::min({afu_.next_event(), pipeline_.due(), control_.due()});
  return next == kNever ? kNever : next - std::min(next, now_);
}

[[gnu::noinline]] void Psl::forget_commands() {
  pipeline_.clear();
  fast_.clear();
}

void Psl::observe(Cycle cycle) {
  const unsigned signals = from_afu_.signals;
  if (signals != FromAfu::kCommand) [[unlikely]] {
    if ((signals & FromAfu::kHalted) != 0) {
      control_.halt(fmt::format("cycle {}: {}", cycle, afu_.halt_reason()));
      return;
    }
    if ((signals & FromAfu::kWarning) != 0) {
      shared_.observer.on_warning(fmt::format("cycle {}: {}", cycle, from_afu_.warning));
    }
    if ((signals & FromAfu::kBadDataParity) != 0) {
      pipeline_.reject_data(cycle, to_afu_.collect, from_afu_.bad_data_parity);
    }
    control_.observe(cycle, from_afu_);
    if (!control_.takes_commands()) forget_commands();
    if ((signals & FromAfu::kJobDone) != 0) fast_.clear();
  }
  if ((signals & FromAfu::kCommand) != 0 && control_.takes_commands()) take_command(cycle);
}

void Psl::take_command(Cycle cycle) {
  const Transaction& earlier = pipeline_.transaction(from_afu_.command.tag);
  if (earlier.stage == Stage::Free) [[likely]] {
    return pipeline_.accept(cycle, from_afu_);
  }
  control_.halt(shared_.checker.record(
      cycle, rules::kTagReused,
      fmt::format("{}; the tag went to {} in cycle {}", describe(from_afu_.command),
                  describe(earlier.command), earlier.issued)));
}

}  // namespace caper::psl
