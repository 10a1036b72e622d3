#include "psl/psl.hpp"

#include <algorithm>

namespace caper::psl {

Psl::Psl(const Parameters& parameters, AfuPort& afu, Observer& observer, Statistics& statistics)
    : parameters_(parameters),
      afu_(afu),
      statistics_(statistics),
      control_(parameters_, observer, statistics),
      memory_(observer, statistics),
      pipeline_(parameters_, memory_, observer, statistics) {}

void Psl::reset() {
  pipeline_.clear();
  memory_.attach({});
  memory_.polls().note_progress();
  control_.reset(now_);
}

void Psl::start(const Attachment& attachment) {
  memory_.attach(attachment);
  memory_.polls().note_progress();
  control_.start(now_, attachment.wed);
}

void Psl::access(const MmioAccess& access) {
  memory_.polls().note_progress();
  control_.access(now_, access);
}

void Psl::run(Cycle cycles) {
  const Cycle end = now_ + cycles;
  const bool was_busy = busy();
  while (now_ < end && state() != JobState::Halted && busy() == was_busy) {
    to_afu_.signals = 0;
    if (control_.due() <= now_) [[unlikely]] {
      control_.drive(now_, to_afu_);
      if (state() == JobState::Halted) break;
    }
    const bool was_in_flight = in_flight() != 0;
    pipeline_.drive(now_, to_afu_);

    const Cycle until = std::min(std::min(pipeline_.due(), control_.due()), end);
    const Cycle ran = afu_.advance(to_afu_, from_afu_, busy() == was_busy ? until - now_ : 1);
    now_ += ran;
    statistics_.cycles += ran;
    // The cycle of the last response counts, and those after it don't.
    statistics_.busy_cycles += in_flight() != 0 ? ran : Cycle{was_in_flight};
    if (from_afu_.signals != 0) observe(now_ - 1);
  }
  if (state() == JobState::Halted) pipeline_.clear();
}

void Psl::observe(Cycle cycle) {
  const unsigned signals = from_afu_.signals;
  if (signals != FromAfu::kCommand) [[unlikely]] {
    if ((signals & FromAfu::kHalted) != 0) {
      control_.halt(cycle, afu_.halt_reason());
      return;
    }
    if ((signals & FromAfu::kBadDataParity) != 0) {
      pipeline_.reject_data(cycle, to_afu_.collect, from_afu_.bad_data_parity);
    }
    control_.observe(cycle, from_afu_);
    if (!control_.takes_commands()) pipeline_.clear();
  }
  if ((signals & FromAfu::kCommand) != 0 && control_.takes_commands()) take_command(cycle);
}

void Psl::take_command(Cycle cycle) {
  if (pipeline_.tag_is_live(from_afu_.command.tag)) [[unlikely]] {
    // Two commands under one tag can't be answered, so this violation alone ends the simulation.
    ++statistics_.violations;
    control_.halt(cycle,
                  "protocol violation: ah_ctag is already in use by an unanswered command (" +
                      describe(from_afu_.command) + ")");
    return;
  }
  pipeline_.accept(cycle, from_afu_);
}

}  // namespace caper::psl
