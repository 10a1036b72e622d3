#include "run/report.hpp"

#include <algorithm>
#include <span>

#include "psl/parameters.hpp"
#include "runtime/error.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

using runtime::Activity;
using runtime::say;

std::string grouped(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string counted(std::uint64_t number, const char* one, const char* many = nullptr) {
  if (number == 1) return fmt::format("1 {}", one);
  return fmt::format("{} {}", grouped(number), many != nullptr ? many : std::string(one) + "s");
}

std::string modelled_time(std::uint64_t cycles) {
  const double microseconds = static_cast<double>(cycles) / psl::Parameters{}.clock_mhz;
  if (microseconds < 1e3) return fmt::format("{:.2f} us", microseconds);
  if (microseconds < 1e6) return fmt::format("{:.3f} ms", microseconds / 1e3);
  return fmt::format("{:.3f} s", microseconds / 1e6);
}

const char* describe(Activity activity) {
  switch (activity) {
    case Activity::Detached:
      return "is not attached";
    case Activity::Working:
      return "is still at work";
    case Activity::Silent:
      return "runs and changes state, but issues no commands";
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

void print_card(std::size_t index, const CardReport& card) {
  if (!card.used)
    return say(fmt::format("card{} ({}): the program never opened it", index, card.spec));
  const psl::Statistics& counts = card.statistics;
  std::string line = fmt::format("card{} ({}): {}, {} read, {} written", index, card.spec,
                                 counted(counts.commands, "command"),
                                 counted(counts.bytes_read, "byte"), grouped(counts.bytes_written));
  const auto add = [&line](std::uint64_t count, const char* one, const char* many = nullptr) {
    if (count != 0) line += ", " + counted(count, one, many);
  };
  add(counts.mmio_reads + counts.mmio_writes, "MMIO access", "MMIO accesses");
  add(counts.interrupts, "interrupt");
  add(counts.faults, "address fault");
  add(counts.afu_errors, "AFU error");
  add(counts.violations, "protocol violation");
  say(line);
  say(fmt::format("  modelled: commands in flight for {} of {} simulated, which is {}",
                  grouped(counts.busy_cycles), counted(counts.cycles, "cycle"),
                  modelled_time(counts.busy_cycles)));
  for (const std::string& wave : card.waves) say("  waveform: " + wave);
}

}  // namespace

std::vector<CardReport> collect_reports(const runtime::RunBlock& block, const Arguments& specs) {
  std::vector<CardReport> cards(specs.size());
  for (std::size_t i = 0; i < cards.size(); ++i) cards[i].spec = specs[i];
  // The program can write to the block, so nothing in it is trusted as an index or a length.
  const std::size_t taken = std::min<std::size_t>(block.records_taken, block.records.size());
  for (const runtime::CardRecord& record : std::span(block.records).first(taken)) {
    if (record.card >= cards.size()) continue;
    CardReport& card = cards[record.card];
    card.used = true;
    card.activity = record.activity;
    card.wave_unfinished |= record.wave_open;
    if (card.failure.empty()) card.failure = record.failure.str();
    for (const psl::Counter& counter : psl::kCounters) {
      card.statistics.*counter.value += record.statistics.*counter.value;
    }
  }
  for (std::size_t i = 0; i < cards.size(); ++i) {
    const runtime::CardSetup& setup = block.cards[i];
    const auto waves = std::min<std::uint32_t>(setup.waves_started, runtime::RunBlock::kMaxRecords);
    for (std::uint32_t wave = 0; wave < waves; ++wave) {
      cards[i].waves.push_back(runtime::wave_file(setup.wave.str(), wave));
    }
  }
  return cards;
}

bool any_failed(const std::vector<CardReport>& cards) {
  return std::ranges::any_of(cards, [](const CardReport& card) { return !card.failure.empty(); });
}

void print_summary(const std::vector<CardReport>& cards, const Ending& ending) {
  for (std::size_t i = 0; i < cards.size(); ++i) print_card(i, cards[i]);
  const psl::Parameters model;
  say(fmt::format("model: {} MHz, an assumed {} cycles for every command; the host is not timed",
                  model.clock_mhz, model.latency));
  say(fmt::format("wall clock: {:.2f} s", ending.took.count()));
}

void print_failures(const std::vector<CardReport>& cards) {
  for (std::size_t i = 0; i < cards.size(); ++i) {
    if (cards[i].wave_unfinished) {
      say(
          fmt::format("card{}: the program was killed, or left by _exit or exec, before its "
                      "waveform was whole; a --wave-cycles window closes the file at its end",
                      i));
    }
    if (!cards[i].failure.empty()) {
      say(fmt::format("the simulation of card{} failed: {}", i, cards[i].failure));
    }
  }
}

void print_activities(const std::vector<CardReport>& cards) {
  for (std::size_t i = 0; i < cards.size(); ++i) {
    say(fmt::format("card{}: the AFU {}", i,
                    cards[i].used ? describe(cards[i].activity) : "has not been opened"));
  }
}

}  // namespace caper::tool
