#include "tools/lib/results/summary.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "psl_model/interface/address_space.hpp"
#include "tools/lib/results/line_symbolizer.hpp"

namespace caper::tool::results {
namespace {

using instrument::Timeline;
using instrument::TrafficStats;

constexpr std::size_t kListedLines = 20;

/// Each process's cycles follow those of the one before.
Timeline joined_timeline(const CardTotals& card) {
  Timeline joined{};
  joined.add(Timeline::Snoops, 0, card.statistics.cycles - 1, 0);
  psl::Cycle start = 0;
  for (const CardTotals::Part& part : card.parts) {
    const psl::Statistics& counts = *part.counts;
    if (counts.cycles == 0) continue;
    const psl::Cycle last = counts.cycles - 1;
    const std::array totals{counts.bytes_read, counts.bytes_written, counts.total_latency,
                            counts.misses,     counts.tlb_misses,    counts.snoops};
    for (std::uint8_t index = 0; index < Timeline::kSeries; ++index) {
      const auto series = static_cast<Timeline::Series>(index);
      if (part.traffic == nullptr) {
        joined.add(series, start, start + last, static_cast<double>(totals[series]));
        continue;
      }
      const Timeline& own = part.traffic->timeline;
      for (psl::Cycle bucket = 0; bucket < Timeline::kBuckets; ++bucket) {
        joined.add(series, start + std::min(bucket << own.shift(), last),
                   start + std::min(((bucket + 1) << own.shift()) - 1, last),
                   own.sums[series][bucket]);
      }
    }
    start += counts.cycles;
  }
  return joined;
}

TimelineResult timeline_of(const CardTotals& card) {
  const psl::Cycle cycles = card.statistics.cycles;
  const Timeline timeline = cycles != 0 ? joined_timeline(card) : Timeline{};
  TimelineResult result;
  const psl::Cycle width = result.cycles_per_bucket = psl::Cycle{1} << timeline.shift();
  // By Timeline::Series.
  const std::array<std::vector<Count>*, Timeline::kSeries> lists{
      &result.bytes_read, &result.bytes_written, nullptr,
      &result.misses,     &result.tlb_misses,    &result.snoops};
  for (std::size_t series = 0; series < Timeline::kSeries; ++series) {
    // Rounding the running sum keeps the total.
    double sum = 0;
    for (psl::Cycle bucket = 0; bucket < Timeline::kBuckets && bucket * width < cycles; ++bucket) {
      const double amount = timeline.sums[series][bucket];
      const double before = std::exchange(sum, sum + amount);
      if (series == Timeline::Latency) {
        const auto length = static_cast<double>(std::min(width, cycles - bucket * width));
        result.in_flight.push_back(std::round(amount / length * 100) / 100);
      } else {
        lists[series]->push_back(static_cast<Count>(std::llround(sum) - std::llround(before)));
      }
    }
  }
  return result;
}

std::vector<MappingResult> mappings_of(const std::vector<const TrafficStats*>& parts,
                                       LineSymbolizer& names) {
  std::map<std::pair<psl::Address, std::string>, MappingResult> sums;
  for (const TrafficStats* traffic : parts) {
    for (const instrument::Mapping& mapping : traffic->mappings) {
      if (mapping.commands + mapping.snoops == 0) continue;
      const std::string name = names.mapping_name(mapping, mapping.end);
      MappingResult& sum = sums[{mapping.start, name}];
      sum = {name,
             fmt::format("{:#x}", mapping.start),
             sum.commands + mapping.commands,
             sum.bytes_read + mapping.bytes_read,
             sum.bytes_written + mapping.bytes_written,
             sum.snoops + mapping.snoops};
    }
  }
  std::vector<MappingResult> list;
  list.reserve(sums.size());
  for (const auto& [which, sum] : sums) list.push_back(sum);
  std::ranges::stable_sort(list, std::greater(), &MappingResult::commands);
  return list;
}

struct CountedLine {
  instrument::LineCounts counts;
  const instrument::Mapping* mapping;
};

/// Runs of one program have their lines at the same addresses, and are added up.
std::vector<CountedLine> joined_lines(const std::vector<const TrafficStats*>& parts) {
  std::map<std::pair<psl::Address, std::string>, CountedLine> sums;
  for (const TrafficStats* traffic : parts) {
    for (const auto& set : traffic->lines) {
      for (const instrument::LineCounts& line : set) {
        if (line.heat == 0 || line.mapping >= TrafficStats::kMappings) continue;
        const instrument::Mapping& mapping = traffic->mappings[line.mapping];
        const auto [place, is_new] =
            sums.try_emplace({line.key, mapping.name.str()}, CountedLine{line, &mapping});
        if (is_new) continue;
        instrument::LineCounts& sum = place->second.counts;
        sum.reads += line.reads;
        sum.writes += line.writes;
        sum.snoops += line.snoops;
        sum.lost += line.lost;
      }
    }
  }
  std::vector<CountedLine> lines;
  lines.reserve(sums.size());
  for (const auto& [which, line] : sums) lines.push_back(line);
  return lines;
}

template <typename Score>
std::vector<LineResult> top_lines(std::vector<CountedLine> lines, LineSymbolizer& names,
                                  Score score) {
  const auto score_of = [&](const CountedLine& line) { return score(line.counts); };
  std::erase_if(lines, [&](const CountedLine& line) { return score_of(line) == 0; });
  std::ranges::stable_sort(lines, std::greater(), score_of);
  lines.resize(std::min(lines.size(), kListedLines));
  std::vector<LineResult> list;
  for (const auto& [counts, mapping] : lines) {
    const psl::Address address = psl::address_of_key(counts.key);
    const std::string symbols = names.symbols(*mapping, address);
    list.push_back({fmt::format("{:#x}", address), names.mapping_name(*mapping, address + 1),
                    address - mapping->start,
                    symbols.empty() ? std::nullopt : std::optional(symbols), counts.reads,
                    counts.writes, counts.snoops, counts.lost});
  }
  return list;
}

void add_work(CardResult& result, const std::vector<const TrafficStats*>& parts) {
  constexpr std::uint64_t kFewestSamples = 20;
  std::uint64_t most = 0;
  std::uint64_t samples = 0;
  std::uint64_t working = 0;
  for (const TrafficStats* traffic : parts) {
    most = std::max(most, traffic->most_in_flight);
    samples += traffic->samples;
    working += traffic->working_samples;
  }
  result.most_in_flight = most;
  if (samples < kFewestSamples) return;
  result.working_while_busy =
      std::round(100 * static_cast<double>(working) / static_cast<double>(samples)) / 100;
}

std::vector<AxiPortResult> axi_ports_of(const std::vector<const TrafficStats*>& parts) {
  std::vector<AxiPortResult> list;
  for (std::size_t index = 0; index < 2 * psl::kMaxAxiPorts; ++index) {
    const instrument::AxiPortCounts& named = parts.front()->axi_ports[index / 2];
    const std::size_t protocol = static_cast<std::size_t>(named.port.protocol);
    AxiPortResult sum{std::string(named.port.name.view()),
                      psl::kAxiProtocolNames[protocol % psl::kAxiProtocolNames.size()],
                      index % 2 == 0 ? "read" : "write",
                      std::string(named.clock.view()),
                      named.clock_mhz,
                      named.port.data_bits};
    std::uint64_t ids = 0;
    for (const TrafficStats* traffic : parts) {
      const instrument::AxiCounts& counts = traffic->axi_ports[index / 2].directions[index % 2];
      sum.bursts += counts.bursts;
      sum.beats += counts.beats;
      sum.bytes += counts.bytes;
      sum.errors += counts.errors;
      sum.stalls += counts.stalls;
      sum.total_cycles += counts.total_cycles;
      sum.busy_cycles += counts.busy_cycles;
      sum.most_outstanding = std::max(sum.most_outstanding, counts.most_outstanding);
      ids |= counts.ids;
    }
    sum.ids = static_cast<Count>(std::popcount(ids));
    if (sum.most_outstanding != 0) list.push_back(sum);
  }
  return list;
}

}  // namespace

void add_traffic(CardResult& result, const CardTotals& card) {
  std::vector<const TrafficStats*> parts;
  for (const CardTotals::Part& part : card.parts) {
    if (part.traffic != nullptr) parts.push_back(part.traffic);
  }
  if (parts.empty()) return;
  add_work(result, parts);
  if (auto ports = axi_ports_of(parts); !ports.empty()) result.axi_ports = std::move(ports);
  LineSymbolizer names;
  result.timeline = timeline_of(card);
  result.mappings = mappings_of(parts, names);
  const std::vector<CountedLine> lines = joined_lines(parts);
  result.hot_lines = top_lines(lines, names, [](const instrument::LineCounts& line) {
    return line.reads + line.writes > 1 ? line.reads + line.writes : 0;
  });
  result.contended_lines = top_lines(
      lines, names, [](const instrument::LineCounts& line) { return line.snoops + line.lost; });
}

}  // namespace caper::tool::results
