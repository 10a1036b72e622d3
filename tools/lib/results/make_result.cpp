#include "host/profile/values.hpp"
#include "tools/lib/results/chaos_names.hpp"
#include "tools/lib/results/summary.hpp"

namespace caper::tool::results {
namespace {

std::vector<LatencyBucket> buckets_of(const psl::Histogram& histogram) {
  using psl::Histogram;
  std::vector<LatencyBucket> buckets;
  for (std::size_t i = 0; i < Histogram::kBuckets; ++i) {
    if (histogram.counts[i] == 0) continue;
    buckets.push_back({Histogram::start_of(i), std::nullopt, histogram.counts[i]});
    if (i + 1 < Histogram::kBuckets) buckets.back().to = Histogram::start_of(i + 1) - 1;
  }
  return buckets;
}

CardResult card_result(const CardTotals& card, const psl::Parameters& parameters) {
  const psl::Statistics& counts = card.statistics;
  CardResult result;
  result.afu = card.spec;
  result.opened = card.used;
  if (card.used) result.speed = instrument::kSpeedNames.at(static_cast<std::size_t>(card.speed));
  result.under_chaos = card.under_chaos;
  result.is_share = card.is_share;
  if (!card.failure.empty()) result.failure = card.failure;
  result.clock_mhz = parameters.clock_mhz;
  for (std::size_t i = 0; i < psl::kCounters.size(); ++i) {
    result.counters[i] = counts.*psl::kCounters[i].value;
  }
  const LinkUse use = link_use(counts, parameters);
  result.use_to_card = use.to_card;
  result.use_to_host = use.to_host;
  result.latencies = buckets_of(counts.latencies);
  for (std::size_t i = 0; i < psl::kCommandKinds.size(); ++i) {
    result.commands_by_kind.emplace_back(psl::kCommandKinds[i].name, counts.commands_by_kind[i]);
  }
  for (std::size_t code = 0; code < psl::kResponseNames.size(); ++code) {
    const char* name = psl::kResponseNames[code];
    if (name != nullptr)
      result.responses_by_code.emplace_back(name, counts.responses_by_code[code]);
  }
  add_traffic(result, card);
  result.bursts = card.bursts;
  return result;
}

}  // namespace

RunResult make_result(const std::vector<CardTotals>& cards, const profile::Profile& profile,
                      const Termination& termination, std::string_view model) {
  const psl::Parameters& parameters = profile.parameters;
  RunResult result;
  result.caper_version = CAPER_VERSION;
  if (termination.signal == 0) result.exit_code = termination.exit_code;
  if (termination.signal != 0) result.signal = termination.signal;
  result.timed_out = termination.timed_out;
  result.wall_seconds = termination.wall_time.count();
  for (const std::string_view kind : names_of(parameters.chaos)) result.chaos.emplace_back(kind);
  result.seed = parameters.seed;
  result.profile_name = profile.name;
  result.profile_base = profile.base->name;
  for (const profile::Key& key : profile::profile_keys()) {
    result.profile_values.emplace_back(key.name, JsonText{profile::value_text(parameters, key)});
  }
  for (const auto& [key, value] : profile::design_values(parameters.design))
    result.profile_values.emplace_back(key, JsonText{value});
  result.parameters = parameters;
  for (const CardTotals& card : cards) result.cards.push_back(card_result(card, parameters));
  result.model = parse_model(model);
  return result;
}

}  // namespace caper::tool::results
