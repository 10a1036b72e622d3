#include "tools/lib/results/memory_verdict.hpp"

#include <fmt/format.h>

#include "host/profile/numbers.hpp"
#include "tools/lib/results/figures.hpp"

namespace caper::tool::results {

void judge_card_memory(const Attribution& run, Verdict& verdict) {
  constexpr double kFull = 0.85;
  constexpr double kLongQueue = 0.4;
  const psl::LinkParameters& link = run.parameters.link;
  const double use =
      std::min(run.card.card_memory_lines() * run.parameters.line_bytes() / link.memory_gb_per_s *
                   run.parameters.clock_mhz / 1000 / run.cycles,
               1.0);
  const double waited = std::min(run.count(&Counts::card_memory_stalls) / run.latency, 1.0);
  // Its queue is taken for latency, or for a want of credits.
  const double share = std::max(use >= kFull ? use : 0, waited * run.busy / run.cycles);
  if (share < kLongQueue || run.demands[Limit::Link] / run.cycles > std::max(share, use)) return;
  const std::string evidence = fmt::format(
      "it was {} busy, {} accesses waited for a bank, and its queue took {} of the commands' time",
      percent(use), whole(run.count(&Counts::bank_conflicts)), percent(waited));
  verdict = {
      .limit = "card-memory",
      .sentence = fmt::format("Limited by the card's memory: {}.", evidence),
      .advice =
          "Move fewer lines, or leave some of the data with the host, so that the link "
          "shares the work.",
      .trial = {fmt::format("card_memory.gb_per_s={:.9g}",
                            profile::nearest_allowed(profile::key_named("card_memory.gb_per_s"),
                                                     2 * link.memory_gb_per_s)),
                fmt::format("card_memory.bank_ns={:.9g}", link.bank_ns / 2)},
      .causes = std::move(verdict.causes)};
  if (use < kFull) {
    verdict.advice = fmt::format(
        "Spread the accesses over the banks: rows that lie a multiple of {} bytes apart share one, "
        "so pad such a stride.",
        whole(1.0 * link.row_bytes * link.banks));
  }
  std::erase_if(verdict.causes, [](const Cause& cause) {
    return cause.title == "Latency" || cause.title == "Credits";
  });
  verdict.causes.insert(verdict.causes.begin(), {"The card's memory", share, evidence});
}

std::vector<std::string> misplaced_data(const CardResult& card, const psl::Parameters& profile) {
  // Fewer lines than this are flags and jobs, which both sides must use wherever they lie.
  constexpr double kManyLines = 32;
  constexpr double kManyAccesses = 256;
  constexpr double kMuch = 0.25;
  std::vector<std::string> notes;
  if (profile.link.memory_mib == 0) return notes;
  const double fetched = card.count(&Counts::lines_to_card);
  const double rereads = card.count(&Counts::rereads);
  const double reread_lines = card.count(&Counts::reread_lines);
  const double by_card = card.card_memory_lines();
  const double all = fetched + card.count(&Counts::lines_to_host) + by_card;
  if (reread_lines >= kManyLines && rereads >= std::max(kMuch * fetched, kMuch * kMuch * all)) {
    notes.push_back(fmt::format(
        "Data lies on the wrong side: {} of the lines that the card read over the link were ones "
        "that it had read before, {} KiB in all. Unless the program rewrites them between jobs, "
        "put them in the card's memory with allocate_on_card.",
        percent(rereads / std::max(fetched, rereads)),
        whole(reread_lines * profile.line_bytes() / 1024)));
  }
  const double asked = card.count(&Counts::host_bias_lines);
  const double by_host = card.count(&Counts::host_loads) + card.count(&Counts::host_stores);
  if (by_host >= kManyAccesses && by_host > 2 * by_card) {
    notes.push_back(fmt::format(
        "Data lies on the wrong side: the host used {} lines of the card's memory, over the link, "
        "and the card only {}. Keep what mostly the host uses in the host's memory.",
        whole(by_host), whole(by_card)));
  } else if (asked >= std::max(kManyAccesses, kMuch * kMuch * all) &&
             profile.link.host_bias_ns > 0) {
    notes.push_back(fmt::format(
        "Data lies in the wrong bias: the card had to ask the host about {} lines of its own "
        "memory, at {:g} ns each. Once the program has filled those pages, give them device bias "
        "with set_bias.",
        whole(asked), profile.link.host_bias_ns));
  }
  if (by_card > 0 && by_host == 0) {
    notes.emplace_back(
        "No access by the program to the card's memory was seen. Only an exact host sees and times "
        "them.");
  }
  return notes;
}

}  // namespace caper::tool::results
