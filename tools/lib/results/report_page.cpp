#include "tools/lib/results/report_page.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "psl_model/interface/negotiation.hpp"
#include "tools/lib/results/page.hpp"
#include "tools/lib/results/twin_result.hpp"
#include "tools/lib/results/verdict.hpp"

namespace caper::tool::results {
namespace {

nlohmann::ordered_json verdict_json(const Verdict& verdict) {
  nlohmann::ordered_json causes = nlohmann::ordered_json::array();
  for (const Cause& cause : verdict.causes) {
    causes.push_back(
        {{"title", cause.title}, {"share", cause.share}, {"evidence", cause.evidence}});
  }
  return {{"limit", verdict.limit}, {"sentence", verdict.sentence}, {"advice", verdict.advice},
          {"trial", verdict.trial}, {"notes", verdict.notes},       {"causes", causes}};
}

}  // namespace

std::string report_page(RunResult result) {
  // No chart shows them, and they can be most of the file.
  for (CardResult& card : result.cards) card.bursts.reset();
  nlohmann::ordered_json statistics = result;
  std::vector<std::string> names;
  for (const Verdict& verdict : verdicts_of(result)) {
    statistics["cards"][names.size()]["verdict"] = verdict_json(verdict);
    names.push_back(result.cards[names.size()].afu);
  }
  if (result.model) names = {result.model->file};
  const psl::Parameters& parameters = result.parameters;
  const double lanes = psl::lane_share(parameters);
  statistics["hardware"] = {{"clock_mhz", parameters.clock_mhz},
                            {"credits", parameters.credits},
                            {"read_gb_per_s", parameters.read_gb_per_s * lanes},
                            {"write_gb_per_s", parameters.write_gb_per_s * lanes}};
  if (result.twin)
    statistics["twin"]["sentences"] = twin_sentences(*result.twin, parameters.clock_mhz);
  // A seed has more digits than JavaScript's numbers.
  statistics["seed"] = std::to_string(result.seed);
  return html_page(
      fmt::format("{}{}Caper report", fmt::join(names, ", "), names.empty() ? "" : " · "),
      statistics, "report.js");
}

}  // namespace caper::tool::results
