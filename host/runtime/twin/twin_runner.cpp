#include "host/runtime/twin/twin_runner.hpp"

#include <fmt/format.h>

#include "afu/abi/job.h"

namespace caper::runtime::twin {
namespace {

using Access = JobMemory::Mode;

constexpr psl::Cycle kUsualLimit = 10'000'000;
constexpr psl::Cycle kLimitPerReferenceCycle = 100;
// After a job's last write or interrupt, in which a stray write is still caught.
constexpr psl::Cycle kShortSilence = 256;
// For work whose end nothing marks.
constexpr psl::Cycle kLongSilence = 4096;
constexpr psl::Cycle kShortestSlice = 32;
// Each costs the twin a few cycles, so they wait until it is needed or they take up too much room.
constexpr std::size_t kMostWaitingWrites = 1 << 20;

CardConfig twin_config(const CardConfig& reference, psl::Probe& probe, psl::CoherenceBus& bus) {
  CardConfig config = *reference.twin;
  config.name = "card0's twin";
  config.parameters = reference.parameters;
  config.parameters.fast = false;
  config.probe = &probe;
  config.coherence_bus = &bus;
  return config;
}

/// How long a card has had nothing in flight.
class Silence {
 public:
  explicit Silence(Side& side) : side_(side), since_(side.psl().now()) {}

  [[nodiscard]] psl::Cycle cycles() const { return side_.psl().now() - since_; }
  /// The slices grow, so that waiting RTL can skip ahead.
  void run_slice() {
    const std::uint64_t before = side_.counts().commands + side_.counts().responses;
    side_.run(std::clamp(cycles() / 8, kShortestSlice, kLongSilence));
    if (side_.psl().in_flight() != 0 ||
        side_.counts().commands + side_.counts().responses != before)
      since_ = side_.psl().now();
  }

 private:
  Side& side_;
  psl::Cycle since_;
};

}  // namespace

TwinRunner::TwinRunner(const CardConfig& config, RequestSource& requests)
    : requests_(requests),
      block_(config.run->twin),
      config_(twin_config(config, *this, coherence_bus_)) {}

void TwinRunner::note_attach(const Attach& attach, const TwinTraits& traits, Inputs& inputs,
                             std::uint16_t device) {
  detach();
  program_ = attach;
  traits_ = traits;
  reference_device_ = device;
  has_missed_jobs_ = has_missed_wed_ = false;
  attach_inputs_ = &inputs;
}

void TwinRunner::detach() {
  if (twin_.is_attached()) twin_.detach();
  writes_.clear();
  is_up_to_date_ = false;
}

void TwinRunner::note_write(const psl::MmioAccess& write) {
  if (is_lost_) return;
  is_up_to_date_ = false;
  writes_.push_back(write);
  if (writes_.size() == kMostWaitingWrites && set_up()) deliver_writes();
}

void TwinRunner::compare_read(const psl::MmioAccess& read, std::uint64_t data) {
  // A second read may find a bit that the first has cleared.
  if (!is_up_to_date_ || !twin_.is_running() || !read_registers_.insert(read.offset).second) return;
  const Reply reply = twin_.serve({.mmio = read});
  if (reply.error != 0 || reply.data == data || !odd_registers_.insert(read.offset).second) return;
  twin_.reporter().on_warning(
      psl::kEveryContext,
      fmt::format("after a job, the register at {:#x} reads {:#x}, but the program gets the C++ "
                  "AFU's {:#x}",
                  read.offset, reply.data, data));
}

psl::Cycle TwinRunner::limit_for(psl::Cycle reference_cycles) const {
  return block_.limit != 0 ? block_.limit
                           : kUsualLimit + kLimitPerReferenceCycle * reference_cycles;
}

void TwinRunner::on_event(const psl::ProbeEvent& event) {
  const auto* answer = std::get_if<psl::event::Answer>(&event);
  if (answer == nullptr) return;
  last_answer_ = answer->cycle;
  if (answer->response != psl::Response::Done) return;
  const psl::CommandKind* kind = psl::find_kind(answer->command.opcode);
  if (kind == nullptr || kind->action != psl::Action::Write) return;
  Store& store = stores_.emplace_back(Store{answer->command, answer->issued, std::nullopt});
  if (const psl::AxiBurst* burst = twin_.afu().burst_of(answer->command.tag)) store.burst = *burst;
}

bool TwinRunner::attach(std::uint64_t wed, Access mode, Inputs& inputs) {
  if (twin_.serve({.kind = Request::Kind::PowerOn}).error == 0) check_descriptor();
  job_began_ = twin_.psl().now();
  const bool is_fit = !is_lost_ && twin_.psl().state() != psl::JobState::Halted;
  if (is_fit && twin_.attach(program_, wed, mode, &inputs)) return true;
  give_up("it has halted");
  return false;
}

void TwinRunner::check_descriptor() {
  if (std::exchange(has_checked_descriptor_, true)) return;
  const bool is_dedicated = twin_.descriptor().dedicated();
  const std::uint16_t device = twin_.record().device;
  if (twin_.psl().state() == psl::JobState::Halted) return;
  if (!is_dedicated) {
    give_up("it has no dedicated mode, which is the only one that --twin supports");
  } else if (config_.module->axi == nullptr && device != 0 && device != reference_device_) {
    twin_.reporter().on_warning(
        psl::kEveryContext,
        fmt::format("it may be another AFU: its device ID is {:#06x}, and the C++ AFU's {:#06x}",
                    device, reference_device_));
  }
}

// The reference has done whatever the WED asked for, so here that has no effect.
bool TwinRunner::set_up() {
  if (twin_.is_attached() || is_lost_) return !is_lost_;
  if (!attach(traits_.is_job_afu ? 0 : program_.attachment.wed, Access::Replay, *attach_inputs_))
    return false;
  twin_.memory().keep_atomics_in_log();
  if (!settle(traits_.is_job_afu ? kShortestSlice : kLongSilence)) return false;
  park();
  return true;
}

void TwinRunner::park() {
  idle_inputs_ = {};
  twin_.begin(Access::Replay, &idle_inputs_);
  twin_.memory().keep_atomics_in_log();
  stores_.clear();
}

bool TwinRunner::settle(psl::Cycle silence) {
  const psl::Cycle began = twin_.psl().now();
  for (Silence silent(twin_); twin_.is_running() && silent.cycles() < silence; silent.run_slice()) {
    if (requests_.stop_requested()) return false;
    if (twin_.psl().now() - began > limit_for(0)) {
      give_up("it keeps issuing commands while the C++ AFU is idle");
      return false;
    }
  }
  if (!twin_.is_running()) give_up("it has stopped, while the C++ AFU waits for another job");
  return !is_lost_;
}

bool TwinRunner::deliver_writes() {
  const std::vector<psl::MmioAccess> writes = std::exchange(writes_, {});
  for (const psl::MmioAccess& write : writes) {
    if (twin_.is_running()) twin_.serve({.mmio = write});
  }
  if (!settle(kShortestSlice)) return false;
  // A JobAfu's own registers may start other work than jobs, which the reference has done.
  if (!twin_.log().writes().empty() && (!traits_.is_job_afu || writes.empty())) {
    const psl::Address address = twin_.log().writes().front().address;
    give_up(fmt::format("it wrote to {:#x} between two jobs, when the C++ AFU was idle{}", address,
                        describe_store(address)));
  }
  park();
  return !is_lost_;
}

bool TwinRunner::prepare(const Side& reference) {
  is_up_to_date_ = false;
  // Its attach would repeat the WED's job, so that waits until there is sure to be another.
  if (!traits_.is_job_afu && has_missed_wed_ && !twin_.is_attached()) return !is_lost_;
  if (!set_up() || !deliver_writes()) return false;
  // Or each of its jobs would miss pages that the jobs in between have brought into the TLB.
  twin_.psl().copy_translations(reference.psl());
  return true;
}

bool TwinRunner::start(const Job& job, Access mode, Inputs& inputs) {
  stores_.clear();
  if (job.start == Job::Start::Wed) return attach(job.address, mode, inputs);
  if (job.start == Job::Start::Queue) {
    // The job's slot becomes a queue of one, as the twin has not seen the jobs before it.
    twin_.write(CAPER_REGISTER_QUEUE, job.address);
    if (twin_.serve({.mmio = {.offset = CAPER_REGISTER_QUEUE}}).data != job.address) {
      give_up("it has no job queue, which takes caper_shell or caper_job_queue in RTL");
      return false;
    }
  }
  twin_.begin(mode, &inputs);
  job_began_ = twin_.psl().now();
  if (job.start == Job::Start::Queue) twin_.write(CAPER_REGISTER_QUEUE_TAIL, 1);
  if (job.start == Job::Start::Doorbell) twin_.write(CAPER_REGISTER_DOORBELL, job.address);
  if (job.start == Job::Start::OwnRegister) twin_.serve({.mmio = job.write});
  return true;
}

void TwinRunner::run(const Job& job, const DryRun& dry) {
  // Lines that the program's threads are changing can't be read from a copy.
  const bool replays =
      block_.checks && !dry.inputs.changed && !dry.side.memory().has_used_atomics();
  if (job.start != Job::Start::Wed && !twin_.is_attached() && !(set_up() && deliver_writes()))
    return fall_back(dry);
  const psl::Cycle cycles = twin_.work_cycles();
  const std::uint64_t faults = twin_.counts().faults;
  const std::uint64_t errors = twin_.counts().afu_errors;
  ++block_.twin_jobs;
  if (!start(job, replays ? Access::Replay : Access::Live, dry.inputs)) return fall_back(dry);
  const End end = await_end(job, dry, errors);
  if (end == End::Lost) {
    give_up(fmt::format("job {}: {}", job.number, why_unfinished(job, dry)));
    fall_back(dry);
  } else if (end == End::Finished) {
    note_sample(job, dry.cycles, twin_.work_cycles() - cycles);
    const bool passed = judge(job, dry, twin_.counts().faults != faults);
    (passed || !twin_.memory().holds_writes() ? twin_ : dry.side).release();
    is_up_to_date_ = true;
    read_registers_.clear();
  }
  park();
}

TwinRunner::End TwinRunner::await_end(const Job& job, const DryRun& dry, std::uint64_t errors) {
  config_.record->activity = instrument::Activity::Working;
  psl::Cycle end = job_began_ + std::min(limit_for(dry.cycles), psl::kNever - job_began_);
  bool is_stopping = false;
  for (Silence silent(twin_); twin_.clock_runs(); silent.run_slice()) {
    if (silent.cycles() >= kShortSilence && silent.cycles() >= silence_that_ends(job, dry)) {
      config_.record->activity = instrument::Activity::Idle;
      return End::Finished;
    }
    // A program may exit as soon as it has seen the status.
    if (requests_.stop_requested() && !std::exchange(is_stopping, true))
      end = twin_.psl().now() + 2 * kLongSilence;
    // The limit is on the job, and not on the silence that follows it.
    if (twin_.psl().now() >= end &&
        (is_stopping || silent.cycles() == 0 || silence_that_ends(job, dry) == psl::kNever)) {
      return is_stopping ? End::Abandoned : End::Lost;
    }
  }
  if (twin_.psl().state() == psl::JobState::Halted) return End::Lost;
  const bool has_failed = twin_.counts().afu_errors != errors;
  const bool is_whole = dry.stopped_with_error || silence_that_ends(job, dry) != psl::kNever;
  return has_failed == dry.stopped_with_error && is_whole ? End::Finished : End::Lost;
}

// No protocol but Caper's own marks a job's end, so the reference's last actions stand for it.
psl::Cycle TwinRunner::silence_that_ends(const Job& job, const DryRun& dry) const {
  const std::set<std::uint64_t>& interrupts = dry.side.events().interrupts();
  if (dry.stopped_with_error || twin_.events().interrupts().size() < interrupts.size())
    return psl::kNever;
  const WriteLog& reference = dry.side.log();
  const psl::Cycle unmarked = std::max(kLongSilence, 4 * dry.cycles);
  if (reference.writes().empty()) return interrupts.empty() ? unmarked : kShortSilence;
  if (traits_.is_job_afu)
    return twin_.log().at(job.address + psl::kLineBytes - 1) ? kShortSilence : psl::kNever;

  const WriteLog::Write last = reference.writes().back();
  bool is_written = false;
  bool is_same = twin_.log().distinct_bytes() >= reference.distinct_bytes();
  for (psl::Address at = last.address; at != last.address + last.bytes; ++at) {
    const std::optional<std::byte> value = twin_.log().at(at);
    is_written |= value.has_value();
    is_same &= value == reference.at(at) || unchecked_bytes(job).contains(at);
  }
  if (is_same) return kShortSilence;
  if (!interrupts.empty() || (is_written && dry.inputs.changed)) return unmarked;
  // It may have written a first status, and be computing.
  return is_written ? std::max(kShortSilence, limit_for(dry.cycles) / 10) : psl::kNever;
}

// So that the program, which is waiting, can run to its end.
void TwinRunner::fall_back(const DryRun& dry) {
  if (dry.side.memory().has_used_atomics()) {
    return dry.side.reporter().on_halt(
        "the card stops, as the C++ AFU's atomic writes can't take the place of its twin's");
  }
  const WriteLog& reference = dry.side.log();
  // Once it has seen the status, the program may use the job's memory for something else.
  bool has_status = !twin_.memory().holds_writes() && !reference.writes().empty();
  for (std::size_t i = 0; has_status && i < reference.writes().back().bytes; ++i) {
    const psl::Address at = reference.writes().back().address + i;
    const std::optional<std::byte> value = twin_.log().at(at);
    has_status = traits_.is_job_afu ? value.has_value() : value == reference.at(at);
  }
  has_status ? dry.side.events().release() : dry.side.release();
}

void TwinRunner::note_sample(const Job& job, psl::Cycle cycles, psl::Cycle twin_cycles) {
  block_.sampled_cycles += cycles;
  block_.sampled_twin_cycles += twin_cycles;
  const std::uint64_t index = block_.samples_taken++;
  if (index < block_.samples.size()) block_.samples[index] = {job.weight, cycles, twin_cycles};
}

void TwinRunner::give_up(const std::string& why) {
  if (std::exchange(is_lost_, true) || requests_.stop_requested()) return;
  fail(why);
  twin_.reporter().notify(psl::kEveryContext, "the C++ AFU runs all further jobs");
}

}  // namespace caper::runtime::twin
