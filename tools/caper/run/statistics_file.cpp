// The fields written here are promised for good; see docs/running.md.
#include <nlohmann/json.hpp>

#include "psl/parameters.hpp"
#include "run/report.hpp"

namespace caper::tool {

std::string statistics_json(const std::vector<CardReport>& cards, const Ending& ending) {
  using Json = nlohmann::ordered_json;
  Json file;
  file["schema"] = 1;
  file["caper_version"] = CAPER_VERSION;
  file["exit_code"] = ending.signal == 0 ? Json(ending.exit_code) : Json();
  file["signal"] = ending.signal != 0 ? Json(ending.signal) : Json();
  file["timed_out"] = ending.timed_out;
  file["wall_seconds"] = ending.took.count();
  for (const CardReport& card : cards) {
    Json entry;
    entry["afu"] = card.spec;
    entry["opened"] = card.used;
    entry["failure"] = card.failure.empty() ? Json() : Json(card.failure);
    entry["clock_mhz"] = psl::Parameters{}.clock_mhz;
    for (const psl::Counter& counter : psl::kCounters) {
      entry[counter.name] = card.statistics.*counter.value;
    }
    file["cards"].push_back(std::move(entry));
  }
  // A file name need not be UTF-8.
  return file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace caper::tool
