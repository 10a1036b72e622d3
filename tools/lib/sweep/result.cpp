#include "tools/lib/sweep/result.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "tools/lib/results/statistics_reader.hpp"
#include "tools/lib/results/verdict.hpp"
#include "tools/lib/sweep/provenance.hpp"

namespace caper::tool::sweep {
namespace {

using nlohmann::json;

struct Count {
  const char* name;
  const char* field;
};

constexpr auto kCounts = std::to_array<Count>({{"commands", "/commands"},
                                               {"bytes_read", "/bytes_read"},
                                               {"bytes_written", "/bytes_written"},
                                               {"cache_hits", "/cache/hits"},
                                               {"cache_misses", "/cache/misses"},
                                               {"snoops", "/cache/snoops"},
                                               {"tlb_misses", "/translation/tlb_misses"},
                                               {"page_faults", "/translation/page_faults"},
                                               {"link_use_to_card", "/link/use_to_card"},
                                               {"link_use_to_host", "/link/use_to_host"}});

std::string text_or_empty(const json& value) { return value.is_string() ? value : ""; }

std::string failure_of(const json& statistics) {
  Arguments causes;
  const json& signal = statistics.at("signal");
  if (statistics.at("timed_out").get<bool>()) {
    causes.emplace_back("timed out");
  } else if (!signal.is_null()) {
    causes.push_back(fmt::format("signal {} ({})", signal.dump(), ::strsignal(signal.get<int>())));
  } else if (statistics.at("exit_code") != 0) {
    causes.push_back("exit status " + statistics.at("exit_code").dump());
  }
  const json& cards = statistics.at("cards");
  for (std::size_t i = 0; i < cards.size(); ++i) {
    const std::string failure = text_or_empty(cards[i].at("failure"));
    if (!failure.empty()) causes.push_back(fmt::format("card{}: {}", i, failure));
  }
  return fmt::format("{}", fmt::join(causes, "; "));
}

CardFigures card_figures(const json& card, double clock_mhz, const results::Verdict& verdict) {
  CardFigures result;
  result.afu = card.at("afu");
  result.speed = text_or_empty(card.at("speed"));
  result.under_chaos = card.at("under_chaos");
  if (!result.under_chaos && verdict.limit != "none") result.limit = verdict.limit;
  result.host_dependent = card.at("host_dependent_bursts") != 0;
  result.cycles = card.at("cycles");
  result.seconds = result.cycles / (clock_mhz * 1e6);
  const double bytes = card.at("bytes_read").get<double>() + card.at("bytes_written").get<double>();
  result.gb_per_s = result.cycles != 0 ? bytes / result.seconds / 1e9 : 0;
  for (const Count& count : kCounts) {
    result.counts.push_back(card.at(json::json_pointer(count.field)));
  }
  return result;
}

}  // namespace

Arguments count_names() {
  Arguments names;
  for (const Count& count : kCounts) names.emplace_back(count.name);
  return names;
}

std::optional<PointResult> read_result(const fs::path& statistics) {
  if (!fs::exists(statistics)) return std::nullopt;
  json file;
  try {
    file = results::read_statistics(statistics);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  PointResult result{failure_of(file), file.at("wall_seconds"), {}};
  const double clock_mhz = results::parameters_of(file.at("profile")).clock_mhz;
  const std::vector<results::Verdict> verdicts = results::verdicts_of(file);
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    result.cards.push_back(card_figures(file.at("cards").at(i), clock_mhz, verdicts[i]));
  }
  return result;
}

std::optional<PointResult> read_result(const Folder& folder, const Point& point) {
  return is_damaged(folder, point) ? std::nullopt : read_result(folder.statistics(point));
}

Sweep::Sweep(Folder in, Plan of) : folder(std::move(in)), plan(std::move(of)) {
  for (const Point& point : plan.grid.points) {
    results.push_back(read_result(folder, point));
  }
}

std::vector<std::size_t> Sweep::missing() const {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i]) indices.push_back(i);
  }
  return indices;
}

std::vector<std::size_t> Sweep::failed() const {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::optional<PointResult>& result = results[i];
    if (result && !result->failure.empty()) indices.push_back(i);
  }
  return indices;
}

std::string Sweep::totals_text() const {
  const std::size_t failures = failed().size();
  const std::size_t absent = missing().size();
  std::string text =
      fmt::format("{} point{}: {} passed", results.size(), results.size() == 1 ? "" : "s",
                  results.size() - failures - absent);
  if (failures != 0) text += fmt::format(", {} failed", failures);
  if (absent != 0) text += fmt::format(", {} missing", absent);
  return text;
}

}  // namespace caper::tool::sweep
