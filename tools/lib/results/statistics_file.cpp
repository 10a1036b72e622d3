// The fields written here never change; see docs/reference/statistics.md.
#include <nlohmann/json.hpp>

#include "host/profile/values.hpp"
#include "psl_model/link/link.hpp"
#include "tools/lib/results/chaos_names.hpp"
#include "tools/lib/results/summary.hpp"
#include "tools/lib/results/traffic.hpp"

namespace caper::tool::results {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kStatisticsSchema = 2;

Json profile_json(const profile::Profile& profile) {
  Json json{{"name", profile.name}, {"base", profile.base->name}};
  for (const profile::Key& key : profile::profile_keys()) {
    json["values"][key.name] = Json::parse(profile::value_text(profile.parameters, key));
  }
  return json;
}

Json histogram_json(const psl::Histogram& histogram) {
  using psl::Histogram;
  Json buckets = Json::array();
  for (std::size_t i = 0; i < Histogram::kBuckets; ++i) {
    if (histogram.counts[i] == 0) continue;
    const Json to = i + 1 < Histogram::kBuckets ? Json(Histogram::start_of(i + 1) - 1) : Json();
    buckets.push_back(
        {{"from", Histogram::start_of(i)}, {"to", to}, {"count", histogram.counts[i]}});
  }
  return buckets;
}

Json bursts_json(const std::vector<psl::Burst>& bursts) {
  Json list = Json::array();
  for (const psl::Burst& burst : bursts) {
    list.push_back({{"cycles", burst.cycles},
                    {"commands", burst.commands},
                    {"bytes_read", burst.bytes_read},
                    {"bytes_written", burst.bytes_written},
                    {"host_dependent", burst.host_dependent}});
  }
  return list;
}

Json card_json(const CardTotals& card, const psl::Parameters& parameters) {
  const psl::Statistics& counts = card.statistics;
  Json entry{{"afu", card.spec},
             {"opened", card.used},
             {"speed", card.used ? Json(name_of(card.speed)) : Json()},
             {"under_chaos", card.under_chaos},
             {"is_share", card.is_share},
             {"failure", card.failure.empty() ? Json() : Json(card.failure)},
             {"clock_mhz", parameters.clock_mhz}};
  for (const psl::Counter& counter : psl::kCounters) {
    entry[Json::json_pointer(counter.path)] = counts.*counter.value;
  }
  const LinkUse use = link_use(counts, parameters);
  entry["link"]["use_to_card"] = use.to_card;
  entry["link"]["use_to_host"] = use.to_host;
  entry["latency"]["histogram"] = histogram_json(counts.latencies);
  for (std::size_t i = 0; i < psl::kCommandKinds.size(); ++i) {
    entry["commands_by_kind"][psl::kCommandKinds[i].name] = counts.commands_by_kind[i];
  }
  for (std::size_t code = 0; code < psl::kResponseNames.size(); ++code) {
    const char* name = psl::kResponseNames[code];
    if (name != nullptr) entry["responses_by_code"][name] = counts.responses_by_code[code];
  }
  add_traffic(entry, card);
  entry["bursts"] = bursts_json(card.bursts);
  return entry;
}

}  // namespace

std::string statistics_json(const std::vector<CardTotals>& cards, const profile::Profile& profile,
                            const Termination& termination, const std::string& model) {
  const psl::Parameters& parameters = profile.parameters;
  Json file;
  file["schema"] = kStatisticsSchema;
  file["caper_version"] = CAPER_VERSION;
  file["exit_code"] = termination.signal == 0 ? Json(termination.exit_code) : Json();
  file["signal"] = termination.signal != 0 ? Json(termination.signal) : Json();
  file["timed_out"] = termination.timed_out;
  file["wall_seconds"] = termination.wall_time.count();
  file["chaos"] = names_of(parameters.chaos);
  file["seed"] = parameters.seed;
  file["profile"] = profile_json(profile);
  file["cards"] = Json::array();
  for (const CardTotals& card : cards) file["cards"].push_back(card_json(card, parameters));
  // A program that was killed may have left half of it.
  if (Json::accept(model)) file["model"] = Json::parse(model);
  // A file name need not be UTF-8.
  return file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace caper::tool::results
