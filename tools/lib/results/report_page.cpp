#include "tools/lib/results/report_page.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "psl_model/interface/negotiation.hpp"
#include "tools/lib/results/page.hpp"
#include "tools/lib/results/statistics_reader.hpp"
#include "tools/lib/results/verdict.hpp"

namespace caper::tool::results {
namespace {

nlohmann::json verdict_json(const Verdict& verdict) {
  nlohmann::json causes = nlohmann::json::array();
  for (const Cause& cause : verdict.causes) {
    causes.push_back(
        {{"title", cause.title}, {"share", cause.share}, {"evidence", cause.evidence}});
  }
  return {{"limit", verdict.limit}, {"sentence", verdict.sentence}, {"advice", verdict.advice},
          {"trial", verdict.trial}, {"notes", verdict.notes},       {"causes", causes}};
}

}  // namespace

std::string report_page(const std::string& statistics) {
  return page_of_statistics(parse_statistics(statistics, "this run's statistics"));
}

std::string page_of_statistics(nlohmann::json statistics) {
  const std::vector<Verdict> verdicts = verdicts_of(statistics);
  std::vector<std::string> names;
  for (nlohmann::json& card : statistics["cards"]) {
    card["verdict"] = verdict_json(verdicts.at(names.size()));
    names.push_back(card["afu"]);
  }
  if (!statistics["model"].is_null()) names = {statistics["model"]["file"].get<std::string>()};
  const psl::Parameters parameters = parameters_of(statistics["profile"]);
  const double lanes = psl::lane_share(parameters);
  statistics["hardware"] = {{"clock_mhz", parameters.clock_mhz},
                            {"credits", parameters.credits},
                            {"read_gb_per_s", parameters.read_gb_per_s * lanes},
                            {"write_gb_per_s", parameters.write_gb_per_s * lanes}};
  // A seed has more digits than JavaScript's numbers.
  statistics["seed"] = statistics["seed"].dump();
  return html_page(
      fmt::format("{}{}Caper report", fmt::join(names, ", "), names.empty() ? "" : " · "),
      statistics, "report.js");
}

}  // namespace caper::tool::results
