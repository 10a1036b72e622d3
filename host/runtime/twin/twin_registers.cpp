// The part of TwinRunner that passes the program's register accesses on to the twin.
#include <fmt/format.h>

#include "host/runtime/ap_ctrl.hpp"
#include "host/runtime/twin/twin_runner.hpp"

namespace caper::runtime::twin {
namespace {

// A program polls before it reads results, and these reads must be over before a short job is.
constexpr std::size_t kMostWatchedRegisters = 8;
// A program that is content with a value doesn't ask for it so often.
constexpr unsigned kFewestPolls = 64;

}  // namespace

bool TwinRunner::has_ap_ctrl() const {
  const psl::AxiLayout* axi = config_.module->axi;
  return axi != nullptr && axi->control != psl::AxiLayout::Control::None && !traits_.is_job_afu;
}

bool TwinRunner::is_ap_start(const psl::MmioAccess& write) const {
  return has_ap_ctrl() && write.offset == ap_ctrl::kControl && (write.data & ap_ctrl::kStart) != 0;
}

bool TwinRunner::poll_ap_done() {
  return ap_ctrl::poll(
      config_.module->axi->control == psl::AxiLayout::Control::Handshake,
      [this](const psl::MmioAccess& access) { return twin_.serve({.mmio = access}).data; });
}

void TwinRunner::forget_registers() {
  writes_ = {};
  if (has_ap_ctrl()) writes_.set_acknowledging(ap_ctrl::kInterruptStatus, true);
  reads_.clear();
  watched_.clear();
  before_write_.clear();
}

void TwinRunner::expect_write(const psl::MmioAccess& write, Side& reference) {
  before_write_.clear();
  if (is_lost_ || !reference.is_running() || !writes_.may_acknowledge(write)) return;
  for (const psl::MmioAccess& read : watched_) before_write_.push_back(reference.peek(read));
}

void TwinRunner::note_write(const psl::MmioAccess& write, Side& reference) {
  if (is_lost_) return;
  // A JobAfu's own registers may start other work than jobs.
  if (traits_.is_job_afu) fall_behind();
  // It acknowledges if it changes a status, and is not merely stored there.
  for (std::size_t i = 0; i < before_write_.size() && reference.is_running(); ++i) {
    const std::uint64_t value = reference.peek(watched_[i]);
    if (value != before_write_[i] && (watched_[i].offset != write.offset || value != write.data))
      writes_.set_acknowledging(write.offset, true);
  }
  writes_.add(write);
  if (writes_.is_full() && set_up()) deliver_writes();
}

// A write that makes the twin interrupt has acknowledged a job that it never ran.
bool TwinRunner::deliver_writes() {
  std::vector<psl::MmioAccess> writes = writes_.take();
  const auto is_suspect = [this](const psl::MmioAccess& write) {
    return std::ranges::count(writes_.suspects(), write.offset, &psl::MmioAccess::offset) != 0;
  };
  for (auto next = writes.begin();;) {
    const auto suspect = std::find_if(next, writes.end(), is_suspect);
    // An acknowledgement has no effect until the interrupt is enabled.
    if (makes_it_interrupt({next, suspect}) && !traits_.is_job_afu) return start_over();
    if (suspect == writes.end() || is_lost_) return !is_lost_;
    next = suspect + 1;
    if (!makes_it_interrupt({suspect, next})) continue;
    if (!toggles_back(*suspect)) return start_over();
    const std::uint32_t offset = suspect->offset;
    writes_.set_acknowledging(offset, true);
    const auto has_offset = [&](const psl::MmioAccess& write) { return write.offset == offset; };
    const auto done = next - writes.begin();
    writes.erase(std::remove_if(next, writes.end(), has_offset), writes.end());
    next = writes.begin() + done;
  }
}

bool TwinRunner::makes_it_interrupt(std::span<const psl::MmioAccess> writes) {
  for (const psl::MmioAccess& write : writes) {
    if (!twin_.is_running()) break;
    twin_.serve({.mmio = write});
    if (is_ap_start(write) && !await_empty_run()) return false;
  }
  if (!settle(slowed(kShortestSlice))) return false;
  if (!traits_.is_job_afu || writes.empty()) require_no_writes();
  const bool has_interrupted = !twin_.events().interrupts().empty();
  park();
  return has_interrupted && !is_lost_;
}

// The line that it has raised must fall, rise and fall.
bool TwinRunner::toggles_back(const psl::MmioAccess& write) {
  const std::span once(&write, 1);
  return !makes_it_interrupt(once) && makes_it_interrupt(once) && !makes_it_interrupt(once);
}

// The last resort, as a reset loses what the twin's own jobs have left in it.
bool TwinRunner::start_over() {
  for (const psl::MmioAccess& suspect : writes_.suspects()) {
    writes_.set_acknowledging(suspect.offset, true);
    twin_.detach();
    if (!set_up() || !makes_it_interrupt(writes_.settings())) return !is_lost_;
    writes_.set_acknowledging(suspect.offset, false);
  }
  has_interrupted_idly_ = true;
  return !is_lost_;
}

// A run without a command is no job, but its ap_done must not pass for that of the next.
bool TwinRunner::await_empty_run() {
  for (psl::Cycle waited = 0; waited < limit_for(0); waited += slowed(kShortSilence)) {
    twin_.run(slowed(kShortSilence));
    if (!twin_.is_running() || poll_ap_done()) return true;
    if (requests_.stop_requested()) break;
  }
  give_up("it has not set ap_done after a start for which the C++ AFU had nothing to do");
  return false;
}

void TwinRunner::note_start(Side& reference) {
  for (const psl::MmioAccess& read : watched_)
    reads_[read.offset].note_while_busy(reference.peek(read));
}

std::uint64_t TwinRunner::answer(const psl::MmioAccess& read, std::uint64_t value) {
  // await_end() has polled that already.
  if (is_lost_ || (has_ap_ctrl() && read.offset == ap_ctrl::kControl)) return value;
  const auto [entry, is_new] = reads_.try_emplace(read.offset);
  if (is_new && watched_.size() < kMostWatchedRegisters) watched_.push_back(read);
  ReadRegister& known = entry->second;
  const bool reaches_twin = is_in_step_ && twin_.is_running() && deliver_writes();
  if (reaches_twin && known.reads == 0 && !traits_.is_job_afu && has_passed_)
    known.classify(value, !has_missed_jobs_ && !odd_registers_.contains(read.offset));
  known.note(value);
  return reaches_twin ? ask_twin(read, value, known) : value;
}

// Only the program knows which bits it waits for. So it gets the twin's status, and if it asks
// again, the twin runs on.
std::uint64_t TwinRunner::ask_twin(const psl::MmioAccess& read, std::uint64_t value,
                                   ReadRegister& known) {
  const auto read_twin = [&] { known.twin_value = twin_.serve({.mmio = read}).data; };
  const bool is_first = known.reads++ == 0;
  const psl::Cycle age = twin_.psl().now() - job_began_;
  if (known.read_ahead) {
    known.twin_value = *known.read_ahead;
    known.read_ahead.reset();
  } else {
    if (!is_first && known.unfinished(value) && age < job_limit_)
      twin_.run(std::min(age, job_limit_ - age));
    read_twin();
  }
  // A program may sleep instead of polling.
  if (is_first && known.unfinished(value) && !odd_registers_.contains(read.offset)) {
    const std::uint64_t first = known.twin_value;
    twin_.run(std::max(slowed(kLongSilence), age));
    read_twin();
    if (known.unfinished(value)) known.read_ahead = std::exchange(known.twin_value, first);
  }

  const std::optional<std::uint64_t> unfinished = known.unfinished(value);
  if (!unfinished || !twin_.is_running()) {
    known.settle();
    // A second read may find a bit that the first has cleared.
    if (is_first && known.twin_value != value) warn_of(read.offset, known, false);
    return value;
  }
  if (age < job_limit_ || known.reads < kFewestPolls) return *unfinished;
  known.settle();
  give_up(
      fmt::format("job {}: the twin has not finished it in {} (--twin-limit): the program polls "
                  "the register at {:#x}, which reads {:#x}, and the C++ AFU's {:#x}",
                  last_job_, cycles_text(job_limit_), read.offset, known.twin_value, value));
  return value;
}

void TwinRunner::end_reads() {
  for (auto& [offset, known] : reads_) {
    if (known.is_unmatched()) warn_of(offset, known, true);
    known.settle();
    known.reads = 0;
    known.read_ahead.reset();
  }
}

void TwinRunner::warn_of(std::uint32_t offset, const ReadRegister& known, bool program_has_it) {
  if (!odd_registers_.insert(offset).second) return;
  twin_.reporter().on_warning(
      psl::kEveryContext,
      fmt::format("after a job, the register at {:#x} reads {:#x}, {} the C++ AFU's {:#x}", offset,
                  known.twin_value,
                  program_has_it ? "which the program got in place of" : "but the program gets",
                  known.reference_value));
}

}  // namespace caper::runtime::twin
