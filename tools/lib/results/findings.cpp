#include "tools/lib/results/findings.hpp"

#include <fmt/format.h>

#include "host/profile/numbers.hpp"
#include "psl_model/link/costs.hpp"
#include "tools/lib/results/figures.hpp"

namespace caper::tool::results {
namespace {

constexpr unsigned kHugePageKib = 2048;

std::string waited_for(const Attribution& run, Limit limit) {
  return percent(run.waits[limit] / run.latency) + " of the commands' time";
}

/// Unless the key can't go further that way.
void try_scaling(Finding& finding, std::string_view name, double value, double factor) {
  const profile::Key::Range range = profile::key_named(name).range;
  const double scaled = std::clamp(value * factor, range.least, range.most);
  if (scaled != value) finding.trial.push_back(fmt::format("{}={:.9g}", name, scaled));
}

bool mostly_uses_card_memory(const Attribution& run) {
  return run.card.card_memory_lines() >
         run.count(&Counts::lines_to_card) + run.count(&Counts::lines_to_host);
}

void try_nearer_memory(Finding& finding, const Attribution& run) {
  const psl::Parameters& profile = run.parameters;
  if (mostly_uses_card_memory(run)) {
    try_scaling(finding, "card_memory.latency_ns", profile.link.memory_ns, 0.5);
    if (run.count(&Counts::host_bias_lines) > 0)
      try_scaling(finding, "card_memory.host_bias_ns", profile.link.host_bias_ns, 0.5);
    return;
  }
  try_scaling(finding, "link.read_ns", profile.read_ns, 0.5);
  try_scaling(finding, "link.write_ns", profile.write_ns, 0.5);
  try_scaling(finding, "host_memory.hit_saving_ns", profile.link.hit_saving_ns, 0.5);
}

/// Doubles those that would keep the run from going twice as fast. False if there are none.
bool try_more_machines(Finding& finding, const Attribution& run) {
  const std::size_t before = finding.trial.size();
  if (2 * run.machine_cycles[0] > run.busy)
    try_scaling(finding, "psl.read_machines", run.parameters.read_machines, 2);
  if (2 * run.machine_cycles[1] > run.busy)
    try_scaling(finding, "psl.write_machines", run.parameters.write_machines, 2);
  return finding.trial.size() != before;
}

Finding of_latency(const Attribution& run) {
  const psl::Parameters& profile = run.parameters;
  Finding finding{
      fmt::format("while busy it had {:.1f} commands in flight, of {}, and each took {}",
                  run.in_flight, several(profile.credits, "credit"),
                  several(run.latency / run.count(&Counts::responses), "cycle")),
      "Keep more commands in flight: work on several items at once, read ahead, or give the AFU "
      "more tags."};
  const double hits = run.count(&Counts::hits);
  if (hits > run.count(&Counts::misses) &&
      hits * profile.hit_cycles > run.waits[Limit::Latency] / 2) {
    finding.advice += " Most of the time goes on cache hits, so keep what is reused in the AFU.";
    try_scaling(finding, "cache.hit_cycles", profile.hit_cycles - profile.hit_cycles % 2, 0.5);
    return finding;
  }
  const double to_fill = static_cast<double>(profile.cycles(profile.read_ns)) /
                         psl::cycles_per_line(profile, profile.read_gb_per_s) *
                         profile.line_bytes() / psl::kLineBytes;
  if (to_fill > profile.read_machines && run.machine_cycles[0] > 0) {
    finding.advice += fmt::format(" The PSL serves up to {} reads at once.", profile.read_machines);
  } else if (to_fill > run.in_flight + 1 && !mostly_uses_card_memory(run)) {
    finding.advice += fmt::format(" About {} reads fill this link.", whole(std::ceil(to_fill)));
  }
  try_nearer_memory(finding, run);
  return finding;
}

Finding of_credits(const Attribution& run) {
  // An AFU is seldom written to keep more in flight than a card's credits allow.
  constexpr unsigned kUsualTags = 64;
  Finding finding{
      fmt::format("while busy it had {:.1f} of {} in use", run.in_flight,
                  several(run.parameters.credits, "credit")),
      "Raise the credits. If that changes nothing, the AFU has no more tags or work to issue, so "
      "raise those too. Or move whole lines, for fewer commands."};
  // It is little for RTL that takes some cycles to spend each credit, even if it has them all in
  // use.
  if (const double stalled = run.count(&Counts::credit_stalls) / run.cycles; stalled >= 0.005) {
    finding.evidence += fmt::format(", and none to spare for {} of the cycles", percent(stalled));
  }
  try_scaling(finding, "psl.credits", run.parameters.credits, 2);
  if (finding.trial.empty()) {
    finding.advice = "No PSL has more credits. Move whole lines, or share the work among cards.";
  } else if (run.parameters.credits >= kUsualTags) {
    finding.advice =
        "Raise the credits, and the AFU's tags and work with them: the counts can't tell whether "
        "it has "
        "more. Doubling both is worth as much as halving the latency.";
    finding.trial.clear();
    try_nearer_memory(finding, run);
  } else if (try_more_machines(finding, run)) {
    finding.advice += " The PSL's machines are the next limit.";
  }
  return finding;
}

bool has_huge_pages(const psl::Parameters& profile) { return profile.page_kib >= kHugePageKib; }

void advise_on_faults(Finding& finding, const Attribution& run) {
  if (run.parameters.paged_percent > 0) {
    finding.advice = "The profile injects page faults; time the run without them.";
    finding.trial = {"translation.paged_percent=0"};
  } else if (run.count(&Counts::faults) * 2 > run.count(&Counts::page_faults)) {
    finding.advice = "Most of the page faults are bad addresses; fix those first.";
  } else {
    finding.advice = fmt::format("Have the program touch its pages before the AFU does{}.",
                                 has_huge_pages(run.parameters) ? "" : ", or use huge pages");
    finding.trial = {"translation.resident=all"};
  }
}

void advise_on_pages(Finding& finding, const Attribution& run) {
  const psl::Parameters& profile = run.parameters;
  if (!has_huge_pages(profile)) {
    finding.advice = fmt::format(
        "Use huge pages (the model has the profile's {} KiB, whatever the program asks for), or "
        "keep the data on fewer pages and finish with each before the next.",
        profile.page_kib);
    try_scaling(finding, "translation.page_kib", profile.page_kib,
                std::max(1.0 * kHugePageKib / profile.page_kib, 32.0));
    return;
  }
  finding.advice = fmt::format(
      "The pages already have {} MiB, so keep the data on fewer, and finish with each before the "
      "next.",
      profile.page_kib / 1024);
  try_scaling(finding, "translation.walk_ns", profile.walk_ns, 0.25);
  try_scaling(finding, "translation.erat_miss_cycles",
              profile.erat_miss_cycles - profile.erat_miss_cycles % 4, 0.25);
}

/// In Page order the walks still take turns, and every other part has as much to do.
bool page_order_would_help(const Attribution& run) {
  constexpr double kWorthwhile = 1.25;
  ByLimit others = run.demands;
  others[Limit::Translation] = 0;
  const double rest = std::max(std::ranges::max(others), run.window_cycles);
  // Walks come early, so they hide only that part of the rest which meets new pages.
  const double cold = std::min(
      1.0, run.count(&Counts::tlb_misses) / std::max(run.count(&Counts::erat_misses), 1.0));
  const double then = std::max(run.walk_cycles, rest * cold) + rest * (1 - cold);
  const double held = run.count(&Counts::ordering_stalls);
  return 2 * held > run.waits[Limit::Translation] && run.busy > kWorthwhile * then;
}

Finding of_translation(const Attribution& run) {
  const psl::Parameters& profile = run.parameters;
  const double faults = run.count(&Counts::page_faults);
  const double walks = run.count(&Counts::tlb_misses);
  Finding finding{fmt::format("{}, {} and {} took {}",
                              several(run.count(&Counts::erat_misses), "ERAT miss", "es"),
                              several(walks, "TLB miss", "es"), several(faults, "page fault"),
                              waited_for(run, Limit::Translation)),
                  ""};
  if (faults * profile.fault_ns > walks * profile.walk_ns) {
    advise_on_faults(finding, run);
    return finding;
  }
  if (page_order_would_help(run)) {
    finding.evidence += ", as Strict ordering held them behind each other's translations";
    finding.advice =
        "Use Page ordering, in which translations overlap: OrderPage (ah_cabt = 3'b010) in RTL, or "
        "kTranslationOrdering in C++.";
    return finding;
  }
  advise_on_pages(finding, run);
  if (!run.card.count_if_known(&Counts::strict_commands)) {
    finding.advice +=
        " If the AFU uses Strict ordering, which this file doesn't tell, try Page ordering first.";
  } else if (2 * run.count(&Counts::strict_commands) > run.count(&Counts::commands)) {
    finding.advice += " Then replace Strict ordering by Page ordering; alone, that gains little.";
  }
  return finding;
}

/// What else than its two rates keeps the link's queue long.
void advise_beyond_rates(Finding& finding, const Attribution& run) {
  constexpr double kMuch = 0.1;
  const psl::Parameters& profile = run.parameters;
  const psl::LinkParameters& link = profile.link;
  const auto takes_much = [&](Count Counts::* counter, double ns) {
    return run.count(counter) * ns * profile.clock_mhz / 1000 > kMuch * run.cycles;
  };
  if (link.flit_bytes != 0) try_scaling(finding, "link.wire_gb_per_s", link.wire_gb_per_s, 2);
  const bool shares = link.behind_switch || link.busy_cards > 1;
  if (shares || 2 * (profile.read_gb_per_s + profile.write_gb_per_s) > link.host_gb_per_s)
    try_scaling(finding, "host_memory.gb_per_s", link.host_gb_per_s, 2);
  if (shares) finding.advice += " Other cards take their share of the way to the host.";
  if (takes_much(&Counts::host_evictions,
                 std::max(link.read_eviction_ns, link.write_eviction_ns))) {
    finding.advice += fmt::format(
        " {} evicted the program's from the host's cache, which slows the link; bursts of work "
        "that move up to {} KiB evict none.",
        several(run.count(&Counts::host_evictions), "line"), whole(link.unused_cache_kib));
    try_scaling(finding, "host_memory.read_eviction_ns", link.read_eviction_ns, 0.5);
    try_scaling(finding, "host_memory.write_eviction_ns", link.write_eviction_ns, 0.5);
  }
  if (takes_much(&Counts::dma_transfers, link.transfer_ns)) {
    finding.advice += fmt::format(" The DMA engine began {}; make them fewer and longer.",
                                  several(run.count(&Counts::dma_transfers), "transfer"));
    try_scaling(finding, "link.transfer_ns", link.transfer_ns, 0.5);
  }
}

Finding of_link(const Attribution& run) {
  const psl::Parameters& profile = run.parameters;
  Finding finding{
      fmt::format("it was {} busy to the card and {} to the host, and its queue took {}",
                  percent(run.card.use_to_card), percent(run.card.use_to_host),
                  waited_for(run, Limit::Link)),
      "Move fewer lines: keep what is reused in the AFU or the cache, pack the data, and use all "
      "of each line. Or choose a faster link."};
  if (psl::lane_share(profile) < 1) {
    finding.advice += " The slot has fewer lanes than the card.";
    finding.trial = {fmt::format("slot.lanes={}", profile.card_lanes)};
    return finding;
  }
  try_scaling(finding, "link.read_gb_per_s", profile.read_gb_per_s, 2);
  try_scaling(finding, "link.write_gb_per_s", profile.write_gb_per_s, 2);
  advise_beyond_rates(finding, run);
  if (try_more_machines(finding, run)) {
    finding.advice += " To fill one, the PSL needs more machines.";
  }
  if (!profile.overlap_buffer_reads && 2 * run.fetch_cycles > run.demands[Limit::Link] &&
      run.card.use_to_host > run.card.use_to_card) {
    finding.advice += " To fill one, buffer reads must overlap.";
    finding.trial.emplace_back("psl.overlap_buffer_reads=true");
  }
  return finding;
}

Finding of_snoops(const Attribution& run) {
  const double snoops = run.count(&Counts::snoops);
  std::string evidence =
      fmt::format("{} caused up to {} of the cache's misses", several(snoops, "snoop"),
                  percent(snoops / std::max(run.count(&Counts::misses), 1.0)));
  if (const double lost = run.count(&Counts::lost_atomics); lost > 0) {
    evidence += fmt::format(", with {}", several(lost, "lost atomic"));
  }
  if (const double waits = run.count(&Counts::other_card_stalls); waits > 0) {
    evidence += fmt::format(", and other cards took {} of the commands' time",
                            percent(waits / run.latency));
  }
  return {
      evidence,
      fmt::format(
          "Give what the AFU uses {}-byte lines that the host and other cards don't store to, and "
          "gather updates before sharing them.",
          run.parameters.line_bytes())};
}

Finding of_machines(const Attribution& run) {
  const bool reads = run.machine_cycles[0] >= run.machine_cycles[1];
  Finding finding{
      fmt::format("its {} {} machines were in use for {} of the cycles, and their queue took {}",
                  reads ? run.parameters.read_machines : run.parameters.write_machines,
                  reads ? "read" : "write",
                  percent(std::ranges::max(run.machine_cycles) / run.cycles),
                  waited_for(run, Limit::Machines)),
      "Each miss holds a machine for a round trip, so more tags or credits gain nothing. Move "
      "fewer "
      "lines, or choose a link of lower latency."};
  try_nearer_memory(finding, run);
  return finding;
}

Finding of_compute(const Attribution& run) {
  Finding finding{fmt::format("it had no command in flight for {} of the cycles",
                              percent(run.idle / run.cycles)),
                  "Widen or pipeline the AFU's work, and load the next data while it computes."};
  if (run.working.value_or(0) > run.idle / run.cycles + 0.01) {
    finding.evidence = fmt::format("it was at work for {} of the cycles, and {}",
                                   percent(run.working.value_or(0)), finding.evidence);
    if (2 * run.idle < run.shares[Limit::Compute] * run.cycles || run.working > 0.9) {
      finding.advice = "Widen or pipeline the AFU's work; it already loads while it computes.";
    }
  }
  if (run.array_cycles > run.idle) {
    finding.evidence += fmt::format(", and the multiply-adds alone need {} of them",
                                    percent(run.array_cycles / run.cycles));
    finding.advice = "Use a larger array, or a precision that takes fewer passes.";
  }
  return finding;
}

Finding of_same_line(const Attribution& run) {
  return {
      "waiting for an earlier command to the same line took " + waited_for(run, Limit::SameLine),
      "Read a line once and keep it, and gather small writes into whole, aligned lines."};
}

Finding of_buffers(const Attribution& run) {
  Finding finding{
      fmt::format("data took at least {} of the cycles to enter the AFU and {} to leave it, and "
                  "their queues took {}",
                  percent(run.delivery_cycles / run.cycles), percent(run.fetch_cycles / run.cycles),
                  waited_for(run, Limit::Buffers)),
      fmt::format(
          "The AFU's port carries {} bytes a cycle each way: move fewer lines, or raise the clock.",
          run.port_bytes)};
  if (!run.parameters.overlap_buffer_reads && run.fetch_cycles > run.delivery_cycles) {
    finding.advice = "Let buffer reads overlap, if the AFU can cope; or write fewer, whole lines.";
    finding.trial = {"psl.overlap_buffer_reads=true"};
  }
  return finding;
}

Finding of_start(const Attribution& run) {
  const double bursts = std::max(run.count(&Counts::burst_count), 1.0);
  return {
      fmt::format(
          "{} took {}{}, about {} of them for the job, the first data and pages, and the result",
          several(bursts, "burst"), several(run.cycles / bursts, "cycle"),
          bursts > 1 ? " each" : "", whole(run.shares[Limit::Start] * run.cycles / bursts)),
      "Give each job more work, or submit many together. Work this small may be best left to "
      "the host."};
}

}  // namespace

const std::array<Wording, kLimitCount> kWordings{{
    {"latency", "Latency", "latency, with too few commands in flight", of_latency},
    {"credits", "Credits", "credits", of_credits},
    {"translation", "Translation", "translation", of_translation},
    {"link", "The link", "the link", of_link},
    {"snoops", "Snoops", "snoops", of_snoops},
    {"compute", "The AFU's compute", "the AFU's own compute", of_compute},
    {"same-line", "The same line", "commands to the same line", of_same_line},
    {"buffers", "Buffer interfaces", "the buffer interfaces", of_buffers},
    {"machines", "The PSL's machines", "the PSL's read or write machines", of_machines},
    {"start", "Starting and ending", "the round trips that start and end a job", of_start},
}};

}  // namespace caper::tool::results
