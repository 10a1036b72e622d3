#include "tools/lib/results/verdict.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "psl_model/link/costs.hpp"
#include "tools/lib/results/axi_verdict.hpp"
#include "tools/lib/results/figures.hpp"
#include "tools/lib/results/findings.hpp"
#include "tools/lib/results/memory_verdict.hpp"

namespace caper::tool::results {
namespace {

/// A part that is nearly as busy as the limit has no queue of its own, but would be the next.
void note_busy_parts(const Attribution& run, Limit limit, Verdict& verdict) {
  constexpr double kNearly = 0.8;
  constexpr double kLeavesLittle = 0.72;
  if (limit == Limit::Start) return;
  for (const Limit part :
       {Limit::Link, Limit::Translation, Limit::Buffers, Limit::Machines, Limit::Compute}) {
    if (part == limit || run.demands[part] <= kNearly * kNearly * run.cycles ||
        run.demands[part] <= kNearly * run.demands[limit])
      continue;
    verdict.notes.push_back(
        fmt::format("Expect little without also relieving {}, in use for {} of the cycles.",
                    kWordings.at(static_cast<std::size_t>(part)).phrase,
                    percent(run.demands[part] / run.cycles)));
  }
  // A queue that only follows a stall upstream ends with nothing gained.
  const double others =
      run.window_cycles +
      (limit == Limit::Translation ? 0 : run.waits[Limit::Translation] / run.most_in_flight);
  const double after = others / run.cycles + run.shares[Limit::Start];
  if (limit != Limit::Latency && limit != Limit::Credits && others > run.cycles / 4 &&
      after > kLeavesLittle) {
    verdict.notes.push_back(
        fmt::format("Expect little without also having more than {} in flight: at that, the round "
                    "trips alone take {} of the cycles.",
                    several(run.most_in_flight, "command"), percent(after)));
  }
}

void note_unseen_compute(const Attribution& run, Verdict& verdict) {
  // A part that is nearly always in use is the limit, whatever else goes on.
  if (verdict.limit == "compute" || std::ranges::max(run.demands) > 0.75 * run.cycles) return;
  if (!run.working && (verdict.limit == "latency" || run.idle > 0.1 * run.cycles)) {
    verdict.notes.emplace_back(
        "These counts can't tell whether the AFU computes as it loads. If it does, that may be the "
        "real limit.");
  } else if (run.working > 0.65 && run.demands[Limit::Compute] < 0.65 * run.cycles) {
    verdict.notes.push_back(fmt::format(
        "The AFU was at work for {} of the cycles. If one unit does all of that, expect "
        "little without widening it too.",
        percent(run.working.value_or(0))));
  }
}

Verdict undecided(const Attribution& run) {
  Finding finding = kWordings.at(static_cast<std::size_t>(Limit::Latency)).find(run);
  return {.limit = "unknown",
          .sentence = fmt::format("No verdict: the counts can't tell the AFU's own compute from "
                                  "latency. It was at work for {} of the cycles, and {}.",
                                  percent(run.working.value_or(0)), finding.evidence),
          .advice =
              "If the run below is hardly faster, widen or pipeline the AFU's work. Otherwise "
              "keep more commands in flight.",
          .trial = std::move(finding.trial)};
}

Verdict judge(const Attribution& run) {
  if (run.is_undecided) return undecided(run);
  // Below this, a runner-up is within the error of the estimates.
  constexpr double kWorthNaming = 0.1;
  constexpr double kStandsOut = 0.25;
  constexpr double kClose = 0.75;
  std::array<std::size_t, kLimitCount> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return run.shares.at(i); });
  const Wording& first = kWordings.at(order[0]);
  std::array<Finding, kLimitCount> findings;
  for (std::size_t i = 0; i < kLimitCount; ++i) findings.at(i) = kWordings.at(i).find(run);
  const Finding& finding = findings.at(order[0]);
  Verdict verdict{.limit = first.limit,
                  .sentence = fmt::format("Limited by {}: {}.", first.phrase, finding.evidence),
                  .advice = finding.advice,
                  .trial = finding.trial};
  for (const std::size_t i : order) {
    verdict.causes.push_back({kWordings.at(i).title, run.shares.at(i), findings.at(i).evidence});
  }
  const double second = run.shares.at(order[1]);
  if (second >= kWorthNaming && second >= kClose * run.shares.at(order[0])) {
    verdict.notes.push_back(fmt::format("A close second is {}. {}", kWordings.at(order[1]).phrase,
                                        findings.at(order[1]).advice));
  }
  note_busy_parts(run, static_cast<Limit>(order[0]), verdict);
  if (run.shares.at(order[0]) < kStandsOut) {
    verdict.notes.emplace_back("No cause stands out, so expect little from mending only one.");
  }
  note_unseen_compute(run, verdict);
  return verdict;
}

Verdict verdict_without_notes(const CardResult& card, const psl::Parameters& profile,
                              double array_cycles) {
  if (!card.opened) return {"none", "The program never opened this card."};
  if (card.count(&Counts::commands) == 0) return {"none", "The AFU issued no commands."};
  if (card.count(&Counts::responses) < 1 || card.count(&Counts::cycles) < 1) {
    return {"unknown", "No verdict: the run ended before a command was answered."};
  }
  if (card.under_chaos) {
    return {"unknown", "No verdict: under chaos, times predict nothing.",
            "Run it again without chaos."};
  }
  if (card.is_share) {
    const double latency = card.count(&Counts::total_latency);
    return {"unknown",
            fmt::format("No verdict: this is one context's share of a card, with {:.1f} commands "
                        "in flight that took {} each.",
                        latency / card.count(&Counts::cycles),
                        several(latency / card.count(&Counts::responses), "cycle")),
            "What they waited for is counted for the whole card: give --report to `caper serve`."};
  }
  const Attribution run(card, profile, array_cycles);
  Verdict verdict = judge(run);
  judge_axi_ports(run, verdict);
  judge_card_memory(run, verdict);
  return verdict;
}

void note_other_cards(const RunResult& result, Verdict& verdict) {
  const psl::Parameters& profile = result.parameters;
  const auto cards =
      static_cast<unsigned>(std::ranges::count(result.cards, true, &CardResult::opened));
  if (cards < 2 || result.twin || profile.link.busy_cards != 0 || verdict.causes.empty()) return;
  if (psl::LinkCosts(profile, cards).line[0].both == psl::LinkCosts(profile, 1).line[0].both &&
      !profile.link.behind_switch) {
    return;
  }
  verdict.notes.push_back(fmt::format(
      "Cards that were attached together shared {} in equal parts, even while some were idle. If "
      "they take turns, add --set slot.busy_cards=1.",
      profile.link.behind_switch ? "the link" : "the host's memory"));
}

/// `array_cycles` is for how long the AFU is known to have computed, if at all.
Verdict verdict_of(const CardResult& card, const psl::Parameters& profile, double array_cycles) {
  Verdict verdict = verdict_without_notes(card, profile, array_cycles);
  for (std::string& note : misplaced_data(card, profile)) verdict.notes.push_back(std::move(note));
  if (verdict.causes.empty()) return verdict;
  if (card.failure) {
    verdict.notes.emplace_back("The simulation failed, so this is only of the work until then.");
  }
  if (const auto bursts = card.count(&Counts::host_dependent_bursts); bursts > 0) {
    verdict.notes.push_back(fmt::format(
        "{} of {} depended on the host, which runs far faster than the simulation. Polling and "
        "contention would differ on a card.",
        whole(bursts), several(card.count(&Counts::burst_count), "burst")));
  }
  if (card.speed == "fast") {
    verdict.notes.emplace_back(
        "At fast speed the waits come from a formula; --speed timed counts them.");
  }
  return verdict;
}

}  // namespace

std::vector<Verdict> verdicts_of(const RunResult& result) {
  double array_cycles = 0;
  if (result.model) {
    for (const LayerResult& layer : result.model->layers) {
      array_cycles += layer.utilisation * static_cast<double>(layer.cycles);
    }
  }
  std::vector<Verdict> verdicts;
  verdicts.reserve(result.cards.size());
  for (const CardResult& card : result.cards) {
    // The array is on the first.
    verdicts.push_back(verdict_of(card, result.parameters, std::exchange(array_cycles, 0)));
    note_other_cards(result, verdicts.back());
  }
  return verdicts;
}

}  // namespace caper::tool::results
