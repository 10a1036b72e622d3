#include "tools/lib/results/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "host/base/error.hpp"
#include "host/runtime/call_stack.hpp"
#include "psl_model/link/link.hpp"
#include "tools/lib/results/end_to_end.hpp"
#include "tools/lib/results/figures.hpp"

namespace caper::tool::results {
namespace {

using instrument::Activity;

const char* describe(Activity activity) {
  switch (activity) {
    case Activity::Detached:
      return "is not attached";
    case Activity::Working:
      return "is still at work";
    case Activity::Silent:
      return "runs and changes state, but issues no commands";
    case Activity::Counting:
      return "issues no commands, and only its counters change";
    case Activity::Polling:
      return "only re-reads lines that don't change";
    case Activity::Idle:
      return "is idle: it has no command in flight, and its state has stopped changing";
    case Activity::Ended:
      return "has ended its job (ah_jdone)";
    case Activity::Halted:
      break;
  }
  return "has halted";
}

std::string name_of(std::size_t index, const CardTotals& card) {
  return instrument::card_name(index, card.is_twin);
}

void note_stall(CardTotals& card, const instrument::CardRecord& record, const std::string& module) {
  if (!record.is_stalled() || !card.stall.empty()) return;
  runtime::ShortText text;
  text.add("is stuck in one cycle");
  runtime::describe_calls(module.c_str(), record.stall.calls, text);
  card.stall = text.view();
  if (record.stall.is_long && card.failure.empty()) card.failure = "the AFU " + card.stall;
}

void print_timing(const CardTotals& card, const psl::Parameters& parameters) {
  const psl::Statistics& counts = card.statistics;
  std::string line = fmt::format(
      "  modelled: {} in {} of work, which is {}", counted(counts.cycles, "cycle"),
      counted(counts.burst_count, "burst"), modelled_time(counts.cycles, parameters.clock_mhz));
  if (card.speed == instrument::Speed::Fast) line += "; at fast speed, from a formula";
  if (card.speed == instrument::Speed::Timed && parameters.fast)
    line += card.has_exact_host ? "; at timed speed, which an exact host needs"
                                : "; at timed speed, which random choices need";
  if (card.under_chaos && !parameters.chaos.any()) line += "; under the program's own chaos";
  if (counts.host_dependent_bursts != 0) {
    line += fmt::format("; host-dependent in {}", counted(counts.host_dependent_bursts, "burst"));
  }
  say(line);
  if (card.is_share) {
    return say(fmt::format("  {}, {}, {}; this program's share of a served card",
                           counted(counts.hits, "cache hit"),
                           counted(counts.misses, "miss", "misses"),
                           counted(counts.tlb_misses, "TLB miss", "TLB misses")));
  }
  const LinkUse use = link_use(counts, parameters);
  say(fmt::format("  {}, {}, {}, {}; link {:.0f}% busy to the card, {:.0f}% to the host",
                  counted(counts.hits, "cache hit"), counted(counts.misses, "miss", "misses"),
                  counted(counts.snoops, "snoop"),
                  counted(counts.tlb_misses, "TLB miss", "TLB misses"), 100 * use.to_card,
                  100 * use.to_host));
}

void print_axi(const psl::Statistics& counts) {
  std::vector<std::string> parts;
  if (const std::uint64_t bursts = counts.axi_read_bursts + counts.axi_write_bursts) {
    parts.push_back(fmt::format(
        "{} and {}, with a mean length of {:.3g}", counted(counts.axi_read_bursts, "read burst"),
        counted(counts.axi_write_bursts, "write burst"),
        static_cast<double>(counts.axi_beats) / static_cast<double>(bursts)));
  }
  if (counts.stream_bytes_in + counts.stream_bytes_out != 0) {
    parts.push_back(fmt::format("{} streamed in and {} out",
                                counted(counts.stream_bytes_in, "byte"),
                                grouped(counts.stream_bytes_out)));
  }
  if (parts.empty()) return;
  if (counts.axi_errors != 0) parts.push_back(grouped(counts.axi_errors) + " with DECERR");
  say(fmt::format("  AXI: {}", fmt::join(parts, "; ")));
}

void print_card(std::size_t index, const CardTotals& card, const psl::Parameters& parameters) {
  const std::string name = fmt::format("{} ({})", name_of(index, card), card.spec);
  if (!card.used)
    return say(name + (card.is_twin ? ": it was never needed" : ": the program never opened it"));
  const psl::Statistics& counts = card.statistics;
  std::string line =
      fmt::format("{}: {}, {} read, {} written", name, counted(counts.commands, "command"),
                  counted(counts.bytes_read, "byte"), grouped(counts.bytes_written));
  const auto add = [&line](std::uint64_t count, const char* one, const char* many = nullptr) {
    if (count != 0) line += ", " + counted(count, one, many);
  };
  add(counts.mmio_reads + counts.mmio_writes, "MMIO access", "MMIO accesses");
  add(counts.interrupts, "interrupt");
  add(counts.faults, "address fault");
  add(counts.torn_atomics, "torn atomic");
  add(counts.afu_errors, "AFU error");
  add(counts.violations, "protocol violation");
  say(line);
  print_axi(counts);
  if (counts.commands != 0) print_timing(card, parameters);
  for (const std::string& wave : card.waves) say("  waveform: " + wave);
}

}  // namespace

LinkUse link_use(const psl::Statistics& counts, const psl::Parameters& parameters) {
  if (counts.cycles == 0) return {};
  const auto share = [&](std::uint64_t lines, std::uint64_t unsent, bool to_host) {
    const double packets = static_cast<double>(lines) -
                           static_cast<double>(unsent) / psl::packet_bytes(parameters, to_host);
    const double gb_per_s = to_host ? parameters.write_gb_per_s : parameters.read_gb_per_s;
    // A write-back, or a command dropped by a reset, may outlast its burst.
    return std::min(1.0, packets * psl::cycles_per_line(parameters, gb_per_s) /
                             static_cast<double>(counts.cycles));
  };
  return {share(counts.lines_to_card, counts.unsent_bytes_to_card, false),
          share(counts.lines_to_host, counts.unsent_bytes_to_host, true)};
}

std::vector<CardTotals> collect_totals(const instrument::RunBlock& block, const Arguments& specs) {
  std::vector<CardTotals> cards(specs.size());
  for (std::size_t i = 0; i < cards.size(); ++i) cards[i].spec = specs[i];
  for (const instrument::CardSetup& setup : std::span(block.cards).subspan(specs.size())) {
    if (setup.use == instrument::CardSetup::Use::Free) break;
    cards.emplace_back().spec = setup.spec.str();
  }
  if (block.twin.card != 0 && block.twin.card < cards.size()) cards[block.twin.card].is_twin = true;
  // The program can write to the block, so nothing in it is trusted as an index or a length.
  const std::size_t logged = std::min<std::size_t>(block.bursts.taken, block.bursts.records.size());
  for (const instrument::BurstRecord& record : std::span(block.bursts.records).first(logged)) {
    if (record.card < cards.size()) cards[record.card].bursts.push_back(record.burst);
  }
  const std::size_t taken = std::min<std::size_t>(block.records_taken, block.records.size());
  for (const instrument::CardRecord& record : std::span(block.records).first(taken)) {
    if (record.card >= cards.size()) continue;
    CardTotals& card = cards[record.card];
    card.used |= record.opened;
    card.activity = record.activity;
    // The one whose times are the least exact.
    card.speed = std::min(std::max(card.speed, record.speed), instrument::Speed::Fast);
    card.is_share |= record.is_share;
    card.under_chaos |= record.under_chaos;
    card.wave_unfinished |= record.wave_open;
    if (card.failure.empty()) card.failure = record.failure.str();
    card.crashed |= record.crashed;
    note_stall(card, record, block.cards[record.card].module.str());
    psl::accumulate(card.statistics, record.statistics);
    card.skipped_cycles += record.skipped_cycles;
    const std::uint32_t traffic = record.traffic - 1;
    card.parts.push_back(
        {&record.statistics, traffic < block.traffic.size() ? &block.traffic[traffic] : nullptr});
    psl::Burst open = record.statistics.open_burst;
    // The program was killed in the middle of it.
    if (open.responses != open.commands && !std::exchange(open.host_dependent, true)) {
      ++card.statistics.host_dependent_bursts;
    }
    if (open.commands != 0 && logged < block.bursts.records.size()) card.bursts.push_back(open);
  }
  for (CardTotals& card : cards) {
    card.has_exact_host = block.timeline.is_wholly_exact();
    // The host's pace is modelled too.
    if (!card.has_exact_host || block.timeline.is_unrepeatable) continue;
    card.statistics.host_dependent_bursts = 0;
    for (psl::Burst& burst : card.bursts) burst.host_dependent = false;
  }
  for (std::size_t i = 0; i < cards.size(); ++i) {
    const instrument::CardSetup& setup = block.cards[i];
    const auto waves =
        std::min<std::uint32_t>(setup.waves_started, instrument::RunBlock::kMaxRecords);
    for (std::uint32_t wave = 0; wave < waves; ++wave) {
      cards[i].waves.push_back(instrument::wave_file(setup.wave.str(), wave));
    }
  }
  return cards;
}

bool any_failed(const std::vector<CardTotals>& cards) {
  return std::ranges::any_of(cards, [](const CardTotals& card) { return !card.failure.empty(); });
}

void print_summary(const std::vector<CardTotals>& cards, const profile::Profile& profile,
                   const Termination& termination, const Arguments& twin_lines,
                   const std::optional<EndToEndResult>& end_to_end) {
  for (std::size_t i = 0; i < cards.size(); ++i) {
    print_card(i, cards[i], profile.parameters);
    if (!cards[i].is_twin) continue;
    for (const std::string& line : twin_lines) say("  " + line);
  }
  if (cards.empty()) say("the program opened no card; choose an AFU for it with --afu SPEC");
  std::string host = "the host is not timed";
  if (end_to_end) {
    for (const std::string& line : end_to_end_sentences(*end_to_end)) say(line);
    host = end_to_end->host == "exact" ? "the host is modelled, with assumed costs"
                                       : "host work is measured on this machine";
  }
  say(fmt::format("model: profile {}{}{} at {} MHz; {}", profile.name,
                  profile.settings.empty() ? "" : " with ", fmt::join(profile.settings, ", "),
                  profile.parameters.clock_mhz,
                  profile.parameters.chaos.any() ? "under chaos, times predict nothing" : host));
  std::string wall_clock = fmt::format("wall clock: {:.2f} s", termination.wall_time.count());
  for (std::size_t i = 0; i < cards.size(); ++i) {
    if (cards[i].skipped_cycles == 0) continue;
    wall_clock += fmt::format("; {} skipped {} of its {}", name_of(i, cards[i]),
                              grouped(cards[i].skipped_cycles),
                              counted(cards[i].statistics.simulated_cycles, "cycle"));
  }
  say(wall_clock);
}

void print_failures(const std::vector<CardTotals>& cards) {
  for (std::size_t i = 0; i < cards.size(); ++i) {
    if (cards[i].wave_unfinished) {
      say(fmt::format(
          "{}: the program was killed, or left by _exit or exec, before its "
          "waveform was whole; for Verilog, a --wave-cycles window closes the file at its end",
          name_of(i, cards[i])));
    }
    if (!cards[i].failure.empty()) {
      say(fmt::format("the simulation of {} failed: {}", name_of(i, cards[i]), cards[i].failure));
    }
  }
}

void print_activities(const std::vector<CardTotals>& cards) {
  for (std::size_t i = 0; i < cards.size(); ++i) {
    const CardTotals& card = cards[i];
    const char* activity = card.used ? describe(card.activity) : "has not been opened";
    say(fmt::format("{}: the AFU {}", name_of(i, card),
                    card.stall.empty() ? activity : card.stall));
  }
}

}  // namespace caper::tool::results
