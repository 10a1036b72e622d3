#include "tools/lib/results/twin_result.hpp"

#include <fmt/format.h>

#include <cmath>

#include "tools/lib/results/figures.hpp"
#include "tools/lib/results/twin_estimate.hpp"

namespace caper::tool::results {
namespace {

using instrument::JobChoice;

// A job that runs alone begins and ends a few cycles otherwise than one among others does.
constexpr double kCyclesAtAJobsEnds = 4;

std::string ordinal(std::uint64_t number) {
  constexpr std::array kEndings{"th", "st", "nd", "rd"};
  const bool is_plain = number % 10 > 3 || number / 10 % 10 == 1;
  return grouped(number) + kEndings.at(is_plain ? 0 : number % 10);
}

/// Whether the choice draws on the whole of a run with so many jobs.
bool spans(const JobChoice& choice, std::uint64_t jobs) {
  return choice.ranges().empty() ||
         std::ranges::any_of(choice.ranges(), [&](const JobChoice::Range& range) {
           return range.first <= choice.every && range.last >= jobs;
         });
}

Count rounded(double value) { return static_cast<Count>(std::clamp(value + 0.5, 0.0, 0x1p63)); }

void add_estimate(TwinResult& twin, const instrument::TwinBlock& block,
                  const psl::Statistics& reference, const psl::Parameters& parameters) {
  const Count taken = block.samples_taken;
  const auto samples = std::span(block.samples).first(std::min<Count>(taken, block.samples.size()));
  const Count other_jobs = twin.jobs - std::min(twin.jobs, taken);
  const auto latency = static_cast<double>(parameters.cycles(parameters.mmio_write_ns));
  const double other_cycles =
      std::max(0.0, static_cast<double>(reference.cycles) -
                        latency * static_cast<double>(reference.burst_count) -
                        static_cast<double>(block.sampled_cycles));
  const auto sampled_misses = static_cast<double>(block.sampled_tlb_misses);
  const double predicted_misses =
      sampled_misses *
      (1 + other_cycles / std::max(1.0, static_cast<double>(block.sampled_cycles)));
  const double cold_cycles =
      std::max(0.0, static_cast<double>(reference.tlb_misses) - predicted_misses) *
      static_cast<double>(parameters.cycles(parameters.walk_ns));
  // With no other jobs, what is left is the set-up at each attach.
  const std::optional<TwinEstimate> others =
      other_jobs != 0
          ? estimate_other_jobs(samples, {other_jobs, other_cycles, block.other_jobs, cold_cycles})
          : TwinEstimate{.cycles = other_cycles, .error = 0};
  if (!others || taken == 0) return;
  const double cycles = static_cast<double>(block.sampled_twin_cycles) + others->cycles +
                        latency * static_cast<double>(block.idle_starts);
  twin.estimated_cycles = rounded(cycles);
  if (other_jobs != 0 && (!spans(block.choice, twin.jobs) || taken > samples.size())) {
    twin.caveat = taken > samples.size()
                      ? fmt::format("only the first {} samples are kept", grouped(samples.size()))
                      : "a range of jobs is not a fair sample of the run";
  } else if (!others->is_typical && taken >= TwinEstimate::kFewestSamples) {
    twin.caveat = "the sampled jobs are much longer or shorter than the others";
  } else if (!others->error) {
    twin.caveat = fmt::format("that takes at least {} sampled jobs", TwinEstimate::kFewestSamples);
  } else if (!others->knows_lengths) {
    twin.caveat = "the twins' cycles are not proportional, and batches hide the jobs' lengths";
  } else {
    twin.error_cycles =
        rounded(*others->error + kCyclesAtAJobsEnds * static_cast<double>(twin.jobs));
  }
}

std::string jobs_sentence(const TwinResult& twin) {
  std::string text =
      fmt::format("it ran {} of {}", grouped(twin.twin_jobs), counted(twin.jobs, "job"));
  const Count open =
      twin.twin_jobs - std::min(twin.twin_jobs, twin.same_jobs + twin.different_jobs);
  if (twin.different_jobs != 0) text += fmt::format("; {} differed", grouped(twin.different_jobs));
  if (!twin.checked || twin.twin_jobs == 0) return text;
  if (const Count same = twin.same_jobs - std::min(twin.same_jobs, twin.failed_alike)) {
    text += fmt::format("; {} wrote the same {} on both", grouped(same),
                        counted(twin.compared_bytes, "byte"));
  }
  if (twin.failed_alike != 0)
    text += fmt::format("; {} failed on both", grouped(twin.failed_alike));
  if (open != 0) text += fmt::format("; {} could not be compared", grouped(open));
  return text;
}

}  // namespace

std::string describe(const JobChoice& choice) {
  if (choice.ranges().empty()) {
    return fmt::format("the first {} jobs, and then {} at random each time that the count doubles",
                       2 * JobChoice::kSampledInADoubling - 1, JobChoice::kSampledInADoubling);
  }
  std::string every =
      choice.every == 1 ? "every job" : fmt::format("every {} job", ordinal(choice.every));
  const JobChoice::Range front = choice.ranges().front();
  const bool is_one_range = choice.ranges().size() == 1;
  if (is_one_range && front.first == choice.every && front.last == JobChoice::kNoEnd) return every;
  if (is_one_range && front.first == front.last) return "job " + grouped(front.first);
  std::vector<std::string> ranges;
  for (const auto [first, last] : choice.ranges()) {
    ranges.push_back(grouped(first) + (last == first               ? ""
                                       : last == JobChoice::kNoEnd ? " onwards"
                                                                   : " to " + grouped(last)));
  }
  return fmt::format("{}jobs {}", choice.every == 1 ? "" : every + " of ",
                     fmt::join(ranges, " and "));
}

TwinResult make_twin_result(const instrument::TwinBlock& block,
                            const std::vector<CardTotals>& cards,
                            const psl::Parameters& parameters) {
  TwinResult twin;
  twin.card = block.card;
  twin.choice = describe(block.choice);
  twin.checked = block.checks;
  twin.jobs = block.jobs;
  twin.twin_jobs = block.twin_jobs;
  twin.same_jobs = block.same_jobs;
  twin.different_jobs = block.different_jobs;
  twin.failed_alike = block.failed_alike;
  twin.compared_bytes = block.compared_bytes;
  if (any_failed(cards)) {
    twin.caveat = "the simulation failed";
  } else if (cards.at(0).under_chaos) {
    twin.caveat = "under chaos, times predict nothing";
  } else {
    add_estimate(twin, block, cards.at(0).statistics, parameters);
    if (!twin.estimated_cycles) twin.caveat = "the twin has finished no job";
  }
  return twin;
}

std::string why_check_is_void(const TwinResult& twin) {
  if (!twin.checked || twin.compared_bytes != 0) return "";
  if (twin.jobs == 0) return "the check has compared nothing: the program ran no job";
  if (twin.twin_jobs != 0)
    return "the check has compared nothing: no chosen job wrote to memory and ended well on both";
  return fmt::format(
      "the check has compared nothing: the program ran {}, and the twin was to run {}",
      counted(twin.jobs, "job"), twin.choice);
}

std::vector<std::string> twin_sentences(const TwinResult& twin, double clock_mhz) {
  const std::string caveat = twin.caveat.value_or("");
  if (!twin.estimated_cycles) return {jobs_sentence(twin), "there is no estimate, as " + caveat};
  const Count cycles = *twin.estimated_cycles;
  const std::string time = modelled_time(cycles, clock_mhz);
  if (!twin.error_cycles) {
    return {jobs_sentence(twin),
            fmt::format("rough estimate for the whole run on it: {}, or {}; no error bar, as {}",
                        counted(cycles, "cycle"), time, caveat)};
  }
  const double share =
      static_cast<double>(*twin.error_cycles) / std::max(static_cast<double>(cycles), 1.0);
  return {jobs_sentence(twin),
          fmt::format("estimate for the whole run on it: {} +/- {} cycles ({:.2f}%, at 95% "
                      "confidence), or {}",
                      grouped(cycles), grouped(*twin.error_cycles), 100 * share, time)};
}

}  // namespace caper::tool::results
