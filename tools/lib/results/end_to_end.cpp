#include "tools/lib/results/end_to_end.hpp"

#include <fmt/format.h>

#include <cmath>

#include "host/base/error.hpp"
#include "tools/lib/results/conflicts.hpp"
#include "tools/lib/results/figures.hpp"

namespace caper::tool::results {
namespace {

using instrument::Split;

// Less than this share of the whole is not worth a sentence.
constexpr double kNotableUncertainty = 0.05;

// The program can write to the block.
double seconds_of(instrument::Time time) {
  constexpr double kLongest = 1e18;
  return time > 0 ? std::min(time / 1e9, kLongest) : 0;
}

SpanResult span_of(const Split& split) {
  return {.name = "",
          .count = 1,
          .seconds = seconds_of(split.total),
          .host_seconds = seconds_of(split.host - split.overlap),
          .hand_over_seconds = seconds_of(split.total - split.host - split.card + split.overlap),
          .card_seconds = seconds_of(split.card - split.overlap),
          .overlap_seconds = seconds_of(split.overlap),
          .core_seconds = seconds_of(split.cores),
          .all_cards_seconds = seconds_of(split.cards)};
}

/// A program that never called Caper, or a script around those that did.
void add_untimed_processes(SpanResult& whole, const instrument::RunBlock& run,
                           const Termination& termination) {
  const instrument::TimelineBlock& timeline = run.timeline;
  if (timeline.is_exact || timeline.first_process == termination.process) return;
  // One that was killed has left no account of its simulator's time.
  if (timeline.running_processes != 0) return;
  const double cpu =
      std::max(termination.processor_time.count() - seconds_of(timeline.processor_time), 0.0);
  const double speed = run.parameters.host.speed;
  const double length = std::min(cpu, termination.wall_time.count()) / speed;
  whole.seconds += length;
  whole.host_seconds += length;
  whole.core_seconds += cpu / speed;
}

std::string split_text(const SpanResult& span) {
  if (span.card_seconds + span.overlap_seconds + span.hand_over_seconds < span.seconds * 1e-9) {
    return duration_text(span.seconds) + ", all of it host work";
  }
  return fmt::format("{} = {} host + {} hand-over + {} card + {} both", duration_text(span.seconds),
                     duration_text(span.host_seconds), duration_text(span.hand_over_seconds),
                     duration_text(span.card_seconds), duration_text(span.overlap_seconds));
}

}  // namespace

EndToEndResult make_end_to_end(instrument::RunBlock& run, const Termination& termination) {
  instrument::TimelineBlock& timeline = run.timeline;
  timeline.finish();
  EndToEndResult result;
  result.host = timeline.is_wholly_exact() ? "exact" : "measured";
  result.whole = span_of(timeline.whole());
  add_untimed_processes(result.whole, run, termination);
  for (const instrument::TimelineBlock::Region& region : timeline.regions()) {
    SpanResult& span = result.regions.emplace_back(span_of(region.split));
    span.name = region.name.str();
    span.count = region.count;
  }
  if (timeline.has_too_many_regions) {
    say(fmt::format("the program names more than {} regions, and the rest are left out",
                    instrument::TimelineBlock::kMaxRegions));
  }
  result.uncertain_seconds = seconds_of(timeline.uncertain);
  if (timeline.is_exact) name_conflicts(run.conflicts, result);
  if (timeline.is_unrepeatable) {
    say("a thread blocked or ran where the exact host can't see it while others went on, so this "
        "run's times may not repeat");
  }
  return result;
}

Arguments end_to_end_sentences(const EndToEndResult& result) {
  Arguments lines{"end to end: " + split_text(result.whole)};
  double shortest = result.whole.seconds;
  for (const SpanResult& region : result.regions) {
    lines.push_back(fmt::format("  region {}{}: {}", on_one_line(region.name),
                                region.count == 1 ? "" : ", " + counted(region.count, "time"),
                                split_text(region)));
    shortest = std::min(shortest, region.seconds);
  }
  if (result.uncertain_seconds > kNotableUncertainty * shortest) {
    lines.push_back(
        fmt::format("  {} more of the program's CPU time is taken to be spinning for the "
                    "simulator, and left out; an exact host would know",
                    duration_text(result.uncertain_seconds)));
  }
  append(lines, conflict_sentences(result));
  return lines;
}

}  // namespace caper::tool::results
