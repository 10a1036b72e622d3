// The part of TwinRunner that compares a job's results, and puts them into words.
#include <fmt/format.h>

#include "afu/abi/job.h"
#include "host/runtime/twin/twin_runner.hpp"
#include "psl_model/interface/axi_words.hpp"

namespace caper::runtime::twin {
namespace {

constexpr std::uint64_t kMostReportedJobs = 3;
constexpr std::size_t kStatusOffset = psl::kLineBytes - sizeof(std::uint64_t);
constexpr const char* kMissedJobs =
    "\n  If it keeps state from job to job, it lacks that of the jobs that it did not run";

std::string byte_text(std::optional<std::byte> value) {
  return value ? fmt::format("{:#04x}", std::to_integer<unsigned>(*value)) : "nothing";
}

std::string interrupts_text(const JobEvents& events) {
  if (events.interrupts().empty()) return "no interrupt";
  return fmt::format("interrupt {}", fmt::join(events.interrupts(), " and "));
}

bool covers(const psl::AxiBurst& burst, psl::Address address) {
  const std::uint64_t bytes =
      (burst.type == psl::AxiBurst::Type::Fixed ? 1 : burst.beats) * burst.beat_bytes;
  const std::uint64_t unit = burst.type == psl::AxiBurst::Type::Wrap ? bytes : burst.beat_bytes;
  return ByteRange{burst.address & ~(unit - 1), bytes}.contains(address);
}

}  // namespace

std::string TwinRunner::cycles_text(psl::Cycle cycles) {
  return fmt::format("{} cycle{}", cycles, cycles == 1 ? "" : "s");
}

ByteRange TwinRunner::unchecked_bytes(const Job& job) const {
  return {job.address + traits_.unchecked_offset, traits_.unchecked_bytes};
}

bool TwinRunner::judge(const Job& job, const DryRun& dry) {
  const WriteLog& reference = dry.side.log();
  const std::optional<Event>& fault = twin_.events().first_fault();
  const std::optional<Event>& reference_fault = dry.side.events().first_fault();
  // What a job has written by the time that it fails depends on the order of its accesses.
  const std::optional<std::byte> status = reference.at(job.address + kStatusOffset);
  const bool fails_alike =
      dry.stopped_with_error ||
      (traits_.is_job_afu ? status != std::byte{CAPER_JOB_DONE} &&
                                status == twin_.log().at(job.address + kStatusOffset)
                          : fault && reference_fault);
  std::string text;
  if (fails_alike) {
    ++block_.failed_alike;
  } else if (fault.has_value() != reference_fault.has_value()) {
    const Event only = fault.value_or(reference_fault.value_or(Event{}));
    text = fmt::format("at {:#x}: only {} faulted, in its {}", only.value,
                       fault ? "the twin" : "the C++ AFU", only.cause);
  } else if (const auto difference = compare(reference, twin_.log(), unchecked_bytes(job))) {
    text = describe(*difference, job, reference);
  } else if (twin_.events().interrupts() != dry.side.events().interrupts()) {
    text = fmt::format("in its interrupts: the twin raised {}, and the C++ AFU {}",
                       interrupts_text(twin_.events()), interrupts_text(dry.side.events()));
  } else if (text = describe_late_write(job, dry); text.empty()) {
    block_.compared_bytes += reference.distinct_bytes();
  }
  if (text.empty()) {
    ++block_.same_jobs;
    return true;
  }

  text = fmt::format("job {} differs {}", job.number, text);
  if (has_missed_jobs_ && !dry.inputs.changed) text += kMissedJobs;
  Reporter& reporter = twin_.reporter();
  if (dry.inputs.changed) {
    if (block_.checks) {
      reporter.on_warning(
          psl::kEveryContext,
          text + "\n  That proves nothing: the program changed its input meanwhile");
    }
  } else if (const std::uint64_t earlier = block_.different_jobs++; block_.checks) {
    if (earlier < kMostReportedJobs) fail(text);
  } else if (earlier == 0) {
    reporter.on_warning(psl::kEveryContext, text + "\n  With --check, this fails the run");
  }
  return false;
}

// The bytes may be right in the end, and yet a program that trusts the signal reads old ones.
std::string TwinRunner::describe_late_write(const Job& job, const DryRun& dry) const {
  const auto stores_status = [&](const Store& store) {
    return traits_.is_job_afu && ByteRange{store.command.address, store.command.size}.contains(
                                     job.address + kStatusOffset);
  };
  const auto status = std::find_if(stores_.rbegin(), stores_.rend(), stores_status);
  const bool interrupts_last =
      dry.side.events().writes_before_interrupt() == dry.side.log().writes().size();
  const auto [cycle, signal] = std::min<std::pair<psl::Cycle, std::string_view>>(
      {{interrupts_last ? last_interrupt_ : psl::kNever, "interrupted"},
       {status != stores_.rend() ? status->answered : psl::kNever, "written the status"},
       {ap_done_, "set ap_done"}});
  const auto late = std::ranges::upper_bound(stores_, cycle, {}, &Store::answered);
  if (late == stores_.end()) return "";
  return fmt::format(
      "in its order: the twin had {} by cycle {}, before its write to {:#x} was over, so a program "
      "may read old data; the twin's command was {}",
      signal, cycle, late->command.address, describe(*late));
}

std::string TwinRunner::describe(const Difference& difference, const Job& job,
                                 const WriteLog& reference) const {
  const psl::Address address = difference.address;
  const std::optional<std::byte> value = twin_.log().at(address);
  std::string text = fmt::format("at {:#x}", address);
  if (job.address != 0 && address - job.address < psl::kLineBytes) {
    text += fmt::format(" (byte {} of the {})", address - job.address,
                        traits_.is_job_afu ? "job" : "WED");
  }
  text += fmt::format(": the twin wrote {}, and the C++ AFU {}", byte_text(value),
                      byte_text(reference.at(address)));
  const auto beside = std::ranges::find_if(
      stores_, [&](const Store& one) { return one.burst && covers(*one.burst, address); });
  if (value) {
    text += describe_store(address);
  } else if (beside != stores_.end()) {
    text +=
        fmt::format("; the twin set no strobe for it in {}, which was writing in cycle {}",
                    psl::describe(beside->burst.value_or(psl::AxiBurst{}), *config_.module->axi),
                    beside->issued);
  } else {
    const auto write = std::ranges::find_if(reference.writes(), [&](const WriteLog::Write& one) {
      return ByteRange{one.address, one.bytes}.contains(address);
    });
    text += fmt::format(
        "; the twin has no command for the C++ AFU's write of {} bytes at {:#x}, in cycle {} of "
        "its job",
        write->bytes, write->address, write->cycle);
  }
  return text +
         fmt::format("\n  {} in all. The twin ran the job in cycles {} to {}",
                     difference.bytes == 1 ? "1 byte differs"
                                           : fmt::format("{} bytes differ", difference.bytes),
                     job_began_, last_answer_ > job_began_ ? last_answer_ : twin_.psl().now());
}

std::string TwinRunner::describe_store(psl::Address address) const {
  const auto store = std::find_if(stores_.rbegin(), stores_.rend(), [&](const Store& one) {
    return ByteRange{one.command.address, one.command.size}.contains(address);
  });
  return store == stores_.rend() ? "" : "; the twin's command was " + describe(*store);
}

std::string TwinRunner::describe(const Store& store) const {
  return fmt::format(
      "{}{}, in cycle {}", psl::describe(store.command),
      store.burst ? ", for " + psl::describe(*store.burst, *config_.module->axi) : "",
      store.issued);
}

std::string TwinRunner::why_unfinished(const Job& job, const DryRun& dry) const {
  if (twin_.psl().state() == psl::JobState::Halted) return "the twin has halted";
  std::string text =
      twin_.is_running()
          ? fmt::format(
                "the twin has not finished it in {} (--twin-limit), where the C++ "
                "AFU took {}. It began in cycle {}, and {}",
                cycles_text(job_limit_), dry.cycles, job_began_,
                last_answer_ > job_began_
                    ? fmt::format("had its last response in cycle {}", last_answer_)
                    : "has had no response")
          : fmt::format(
                "the twin stopped (ah_jdone) by cycle {}, {}", twin_.psl().now(),
                dry.stopped_with_error ? "without the C++ AFU's error" : "unlike the C++ AFU");
  if (dry.stopped_with_error) return text + "\n  The C++ AFU has stopped with an error";
  if (is_ap_start(job.write) && ap_done_ == psl::kNever) text += "\n  It has not set ap_done";
  if (const std::optional<Event>& fault = twin_.events().first_fault())
    text += "\n  It faulted in its " + fault->cause;
  if (const auto difference = compare(dry.side.log(), twin_.log(), unchecked_bytes(job))) {
    text += "\n  So far it differs " + describe(*difference, job, dry.side.log());
  } else {
    text += fmt::format("\n  Its writes are the same. It has raised {}, and the C++ AFU {}",
                        interrupts_text(twin_.events()), interrupts_text(dry.side.events()));
  }
  if (has_interrupted_idly_)
    text += "\n  It interrupted before the job, when the C++ AFU was idle, so its line may be high";
  return has_missed_jobs_ ? text + kMissedJobs : text;
}

void TwinRunner::fail(const std::string& message) {
  twin_.reporter().notify(psl::kEveryContext, message);
  twin_.reporter().note_failure(message);
}

}  // namespace caper::runtime::twin
