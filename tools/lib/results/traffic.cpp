// The fields written here never change; see docs/reference/statistics.md.
#include "tools/lib/results/traffic.hpp"

#include <fmt/core.h>

#include <cmath>

#include "psl_model/interface/address_space.hpp"
#include "tools/lib/results/line_symbolizer.hpp"

namespace caper::tool::results {
namespace {

using instrument::Timeline;
using instrument::TrafficStats;
using nlohmann::ordered_json;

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

ordered_json timeline_json(const CardTotals& card) {
  constexpr std::array kNames{"bytes_read", "bytes_written", "in_flight",
                              "misses",     "tlb_misses",    "snoops"};
  const psl::Cycle cycles = card.statistics.cycles;
  const Timeline timeline = cycles != 0 ? joined_timeline(card) : Timeline{};
  const psl::Cycle width = psl::Cycle{1} << timeline.shift();
  ordered_json json{{"cycles_per_bucket", width}};
  for (std::size_t series = 0; series < Timeline::kSeries; ++series) {
    ordered_json& values = json[kNames[series]] = ordered_json::array();
    // Rounding the running sum keeps the total.
    double sum = 0;
    for (psl::Cycle bucket = 0; bucket < Timeline::kBuckets && bucket * width < cycles; ++bucket) {
      const double amount = timeline.sums[series][bucket];
      const double before = std::exchange(sum, sum + amount);
      if (series == Timeline::Latency) {
        const auto length = static_cast<double>(std::min(width, cycles - bucket * width));
        values.push_back(std::round(amount / length * 100) / 100);
      } else {
        values.push_back(std::llround(sum) - std::llround(before));
      }
    }
  }
  return json;
}

ordered_json mappings_json(const std::vector<const TrafficStats*>& parts, LineSymbolizer& names) {
  std::map<std::pair<psl::Address, std::string>, std::array<std::uint64_t, 4>> sums;
  for (const TrafficStats* traffic : parts) {
    for (const instrument::Mapping& mapping : traffic->mappings) {
      if (mapping.commands + mapping.snoops == 0) continue;
      auto& sum = sums[{mapping.start, names.mapping_name(mapping, mapping.end)}];
      sum = {sum[0] + mapping.commands, sum[1] + mapping.bytes_read, sum[2] + mapping.bytes_written,
             sum[3] + mapping.snoops};
    }
  }
  std::vector<ordered_json> list;
  list.reserve(sums.size());
  for (const auto& [which, sum] : sums) {
    list.push_back({{"name", which.second},
                    {"address", fmt::format("{:#x}", which.first)},
                    {"commands", sum[0]},
                    {"bytes_read", sum[1]},
                    {"bytes_written", sum[2]},
                    {"snoops", sum[3]}});
  }
  std::ranges::stable_sort(list, std::greater(), [](const ordered_json& mapping) {
    return mapping["commands"].get<std::uint64_t>();
  });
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
ordered_json lines_json(std::vector<CountedLine> lines, LineSymbolizer& names, Score score) {
  const auto score_of = [&](const CountedLine& line) { return score(line.counts); };
  std::erase_if(lines, [&](const CountedLine& line) { return score_of(line) == 0; });
  std::ranges::stable_sort(lines, std::greater(), score_of);
  lines.resize(std::min(lines.size(), kListedLines));
  ordered_json list = ordered_json::array();
  for (const auto& [counts, mapping] : lines) {
    const psl::Address address = psl::address_of_key(counts.key);
    const std::string symbols = names.symbols(*mapping, address);
    list.push_back({{"address", fmt::format("{:#x}", address)},
                    {"mapping", names.mapping_name(*mapping, address + 1)},
                    {"offset", address - mapping->start},
                    {"symbol", symbols.empty() ? ordered_json() : ordered_json(symbols)},
                    {"reads", counts.reads},
                    {"writes", counts.writes},
                    {"snoops", counts.snoops},
                    {"lost", counts.lost}});
  }
  return list;
}

void add_work(ordered_json& entry, const std::vector<const TrafficStats*>& parts) {
  constexpr std::uint64_t kFewestSamples = 20;
  std::uint64_t most = 0;
  std::uint64_t samples = 0;
  std::uint64_t working = 0;
  for (const TrafficStats* traffic : parts) {
    most = std::max(most, traffic->most_in_flight);
    samples += traffic->samples;
    working += traffic->working_samples;
  }
  entry["most_in_flight"] = most;
  if (samples < kFewestSamples) return;
  entry["working_while_busy"] =
      std::round(100 * static_cast<double>(working) / static_cast<double>(samples)) / 100;
}

}  // namespace

void add_traffic(ordered_json& entry, const CardTotals& card) {
  std::vector<const TrafficStats*> parts;
  for (const CardTotals::Part& part : card.parts) {
    if (part.traffic != nullptr) parts.push_back(part.traffic);
  }
  if (parts.empty()) return;
  add_work(entry, parts);
  LineSymbolizer names;
  entry["timeline"] = timeline_json(card);
  entry["mappings"] = mappings_json(parts, names);
  const std::vector<CountedLine> lines = joined_lines(parts);
  entry["hot_lines"] = lines_json(lines, names, [](const instrument::LineCounts& line) {
    return line.reads + line.writes > 1 ? line.reads + line.writes : 0;
  });
  entry["contended_lines"] = lines_json(
      lines, names, [](const instrument::LineCounts& line) { return line.snoops + line.lost; });
}

}  // namespace caper::tool::results
