#include "host/runtime/twin/twin_runner.hpp"

#include <fmt/format.h>

#include <cmath>

#include "afu/abi/job.h"

namespace caper::runtime::twin {
namespace {

using Access = JobMemory::Mode;

constexpr psl::Cycle kUsualLimit = 10'000'000;
constexpr psl::Cycle kLimitPerReferenceCycle = 100;

CardConfig twin_config(const CardConfig& reference, psl::Probe& probe, psl::CoherenceBus& bus) {
  CardConfig config = *reference.twin;
  config.name = instrument::card_name(0, true);
  config.parameters = reference.parameters;
  config.parameters.fast = false;
  config.probe = &probe;
  config.coherence_bus = &bus;
  return config;
}

psl::Cycle slowness_of(const CardConfig& config) {
  const double card_mhz = config.parameters.clock_mhz;
  double slowest = card_mhz;
  if (config.module->axi != nullptr) {
    for (const psl::Name& clock : config.module->axi->clocks)
      slowest = std::min(slowest, config.parameters.design.mhz_of(clock, card_mhz));
  }
  return static_cast<psl::Cycle>(std::ceil(card_mhz / slowest));
}

}  // namespace

/// How long a card has had nothing in flight.
class TwinRunner::Silence {
 public:
  explicit Silence(Side& side) : side_(side), since_(side.psl().now()), traffic_(traffic()) {}

  [[nodiscard]] psl::Cycle cycles() const { return side_.psl().now() - since_; }
  /// The slices grow, so that waiting RTL can skip ahead.
  void run_slice() {
    side_.run(std::clamp(cycles() / 8, kShortestSlice, kLongSilence));
    if (std::exchange(traffic_, traffic()) != traffic() || side_.psl().in_flight() != 0)
      since_ = side_.psl().now();
  }

 private:
  [[nodiscard]] std::uint64_t traffic() const {
    return side_.counts().commands + side_.counts().responses;
  }

  Side& side_;
  psl::Cycle since_;
  std::uint64_t traffic_;
};

TwinRunner::TwinRunner(const CardConfig& config, RequestSource& requests)
    : requests_(requests),
      block_(config.run->twin),
      config_(twin_config(config, *this, coherence_bus_)),
      slowness_(slowness_of(config_)) {}

void TwinRunner::note_attach(const Attach& attach, const TwinTraits& traits, Inputs& inputs,
                             std::uint16_t device) {
  detach();
  program_ = attach;
  traits_ = traits;
  reference_device_ = device;
  has_missed_jobs_ = has_missed_wed_ = false;
  attach_inputs_ = &inputs;
  forget_registers();
}

void TwinRunner::note_job_without_twin(const Job& job, bool interrupted) {
  fall_behind();
  if (!traits_.is_job_afu) writes_.note_job(false, interrupted);
  has_missed_jobs_ = true;
  has_missed_wed_ |= job.start == Job::Start::Wed;
}

void TwinRunner::detach() {
  fall_behind();
  if (twin_.is_attached()) twin_.detach();
}

void TwinRunner::power_off() {
  fall_behind();
  twin_.power_off();
}

// Its clock is about to stop, which would hide a stray write of its last job.
void TwinRunner::fall_behind() {
  if (!std::exchange(is_in_step_, false)) return;
  end_reads();
  if (is_lost_ || !twin_.is_running()) return;
  twin_.run(slowed(kLongSilence));
  require_no_writes();
}

void TwinRunner::require_no_writes() {
  const std::optional<Event>& fault = twin_.events().first_fault();
  std::string what;
  if (!twin_.log().writes().empty()) {
    const psl::Address address = twin_.log().writes().front().address;
    what = fmt::format("it wrote to {:#x} when the C++ AFU was idle{}", address,
                       describe_store(address));
  } else if (fault && fault->store) {
    what = "it tried to write when the C++ AFU was idle: " + fault->cause;
  } else {
    return;
  }
  if (last_job_ != 0) what = fmt::format("after job {}, {}", last_job_, what);
  // The program's exit is no excuse for this, as it is for a job that is cut short.
  requests_.stop_requested() ? fail(what) : give_up(what);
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
  if (kind != nullptr && kind->action == psl::Action::Interrupt) last_interrupt_ = answer->issued;
  if (kind == nullptr || kind->action != psl::Action::Write) return;
  Store& store =
      stores_.emplace_back(Store{answer->command, answer->issued, answer->cycle, std::nullopt});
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
  if (!settle(slowed(traits_.is_job_afu ? kShortestSlice : kLongSilence))) return false;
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
    if (silent.cycles() == 0 && twin_.psl().now() - began > limit_for(0)) {
      give_up("it keeps issuing commands while the C++ AFU is idle");
      return false;
    }
  }
  if (!twin_.is_running()) give_up("it has stopped, while the C++ AFU waits for another job");
  return !is_lost_;
}

bool TwinRunner::prepare(const Side& reference) {
  // Its attach would repeat the WED's job, so that waits until there is sure to be another.
  if (!traits_.is_job_afu && has_missed_wed_ && !twin_.is_attached()) return !is_lost_;
  if (!set_up() || !deliver_writes()) return false;
  // Or each of its jobs would miss pages that the jobs in between have brought into the TLB.
  twin_.psl().copy_translations(reference.psl());
  return true;
}

bool TwinRunner::start(const Job& job, Access mode, Inputs& inputs) {
  stores_.clear();
  last_interrupt_ = ap_done_ = psl::kNever;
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
  const std::uint64_t errors = twin_.counts().afu_errors;
  ++block_.twin_jobs;
  end_reads();
  is_in_step_ = false;
  last_job_ = job.number;
  job_limit_ = limit_for(dry.cycles);
  if (!start(job, replays ? Access::Replay : Access::Live, dry.inputs)) return fall_back(dry);
  const End end = await_end(job, dry, errors);
  if (end == End::Lost) {
    give_up(fmt::format("job {}: {}", job.number, why_unfinished(job, dry)));
    fall_back(dry);
  } else if (end == End::Finished) {
    note_sample(job, dry, twin_.work_cycles() - cycles);
    has_passed_ = judge(job, dry);
    // A design with AXI ports can't stop, so the program learns of that from the reference.
    const bool has_outlived = dry.stopped_with_error && twin_.is_running();
    if (twin_.memory().holds_writes()) {
      (has_passed_ && !has_outlived ? twin_ : dry.side).release();
    } else if (has_outlived) {
      dry.side.events().release();
    }
    if (!traits_.is_job_afu) writes_.note_job(true, !dry.side.events().interrupts().empty());
    is_in_step_ = !has_outlived;
  }
  has_interrupted_idly_ = false;
  park();
}

TwinRunner::End TwinRunner::await_end(const Job& job, const DryRun& dry, std::uint64_t errors) {
  config_.record->activity = instrument::Activity::Working;
  psl::Cycle end = job_began_ + std::min(job_limit_, psl::kNever - job_began_);
  bool is_stopping = false;
  for (Silence silent(twin_); twin_.clock_runs(); silent.run_slice()) {
    if (silent.cycles() >= kShortSilence && silent.cycles() >= silence_that_ends(job, dry)) {
      config_.record->activity = instrument::Activity::Idle;
      return End::Finished;
    }
    // A program may exit as soon as it has seen the status.
    if (requests_.stop_requested() && !std::exchange(is_stopping, true))
      end = twin_.psl().now() + 2 * slowed(kLongSilence);
    // The limit is on the job, and not on the silence that follows it.
    if (twin_.psl().now() >= end &&
        (is_stopping || silent.cycles() == 0 || silence_that_ends(job, dry) == psl::kNever)) {
      return is_stopping ? End::Abandoned : End::Lost;
    }
    // No program could look sooner, so a kernel may take that long to stop saying that it is idle.
    if (is_ap_start(job.write) && ap_done_ == psl::kNever && !is_stopping &&
        twin_.psl().now() - job_began_ >= slowed(kShortSilence) && poll_ap_done() &&
        !requests_.stop_requested()) {
      ap_done_ = twin_.psl().now();
    }
  }
  if (twin_.psl().state() == psl::JobState::Halted) return End::Lost;
  const bool has_failed = twin_.counts().afu_errors != errors;
  const bool is_whole = dry.stopped_with_error || silence_that_ends(job, dry) != psl::kNever;
  return has_failed == dry.stopped_with_error && is_whole ? End::Finished : End::Lost;
}

// Where no known protocol marks a job's end, the reference's last actions stand for it.
psl::Cycle TwinRunner::silence_that_ends(const Job& job, const DryRun& dry) const {
  const psl::Cycle marked = slowed(kShortSilence);
  const psl::Cycle unmarked = std::max(slowed(kLongSilence), 4 * dry.cycles);
  const bool has_faulted = twin_.events().first_fault().has_value();
  if (dry.stopped_with_error) {
    return has_axi_ports() && has_faulted && dry.side.events().first_fault() ? unmarked
                                                                             : psl::kNever;
  }
  const std::set<std::uint64_t>& interrupts = dry.side.events().interrupts();
  if (twin_.events().interrupts().size() < interrupts.size()) return psl::kNever;
  const bool is_done = ap_done_ != psl::kNever;
  // Registers can't be read once the card is asked to stop.
  if (is_ap_start(job.write) && !is_done && !requests_.stop_requested()) return psl::kNever;
  const WriteLog& reference = dry.side.log();
  if (reference.writes().empty()) return interrupts.empty() && !is_done ? unmarked : marked;
  if (traits_.is_job_afu)
    return twin_.log().at(job.address + psl::kLineBytes - 1) ? marked : psl::kNever;

  const WriteLog::Write last = reference.writes().back();
  bool is_written = false;
  bool is_same = twin_.log().distinct_bytes() >= reference.distinct_bytes();
  for (psl::Address at = last.address; at != last.address + last.bytes; ++at) {
    const std::optional<std::byte> value = twin_.log().at(at);
    is_written |= value.has_value();
    is_same &= value == reference.at(at) || unchecked_bytes(job).contains(at);
  }
  if (is_same) return marked;
  if (is_done || !interrupts.empty() || (has_faulted && dry.side.events().first_fault()))
    return unmarked;
  if (!is_written) return psl::kNever;
  // It may have written a first status, and be computing, unless it is known to write wrongly.
  return dry.inputs.changed || block_.different_jobs != 0 ? unmarked
                                                          : std::max(marked, job_limit_ / 10);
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

void TwinRunner::note_sample(const Job& job, const DryRun& dry, psl::Cycle twin_cycles) {
  block_.sampled_cycles += dry.cycles;
  block_.sampled_tlb_misses += dry.tlb_misses;
  block_.sampled_twin_cycles += twin_cycles;
  const std::uint64_t index = block_.samples_taken++;
  if (index < block_.samples.size()) block_.samples[index] = {job.weight, dry.cycles, twin_cycles};
}

void TwinRunner::give_up(const std::string& why) {
  if (std::exchange(is_lost_, true) || requests_.stop_requested()) return;
  fail(why);
  twin_.reporter().notify(psl::kEveryContext, "the C++ AFU runs all further jobs");
}

}  // namespace caper::runtime::twin
