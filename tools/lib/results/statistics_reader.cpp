#include "tools/lib/results/statistics_reader.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "host/base/refusal.hpp"
#include "host/profile/keys.hpp"

namespace caper::tool::results {
namespace {

using Json = nlohmann::json;

constexpr int kReadableSchema = 2;
constexpr std::size_t kMostStatisticsBytes = 64 << 20;
constexpr std::size_t kDeepestStatistics = 32;
constexpr std::size_t kMostReportedCards = 64;

// A value stands for its type, and a list's item for all of them. A key with a ? may be null or
// absent, and * is any key.
constexpr std::string_view kStatisticsShape = R"({
  "caper_version": "", "exit_code?": 0, "signal?": 0, "timed_out": true, "wall_seconds": 0,
  "chaos": [""], "seed": 0, "profile": {"name": "", "base": "", "values": {"*": null}},
  "cards": [{
    "afu": "", "opened": true, "speed?": "", "under_chaos": true, "is_share": true, "failure?": "",
    "cycles": 0, "busy_cycles": 0, "burst_count": 0, "host_dependent_bursts": 0, "commands": 0,
    "responses": 0, "bytes_read": 0, "bytes_written": 0, "interrupts": 0, "faults": 0,
    "compute_cycles?": 0, "total_compute_cycles?": 0, "most_in_flight?": 0,
    "working_while_busy?": 0,
    "commands_by_kind": {"*": 0}, "responses_by_code": {"*": 0},
    "cache": {"hits": 0, "misses": 0, "evictions": 0, "write_backs": 0, "snoops": 0},
    "atomics": {"lost": 0, "torn": 0},
    "translation": {"erat_misses": 0, "tlb_misses": 0, "page_faults": 0, "strict_commands?": 0},
    "link": {"use_to_card": 0, "use_to_host": 0, "lines_to_card?": 0, "lines_to_host?": 0},
    "latency": {"total_cycles": 0, "histogram": [{"from": 0, "to?": 0, "count": 0}]},
    "stall_cycles": {"credits": 0, "translation": 0, "same_line": 0, "link": 0, "buffers": 0,
                     "other_card": 0, "ordering?": 0, "read_machines?": 0, "write_machines?": 0},
    "timeline?": {"cycles_per_bucket": 0, "bytes_read": [0], "bytes_written": [0],
                  "in_flight": [0], "misses": [0], "tlb_misses": [0], "snoops": [0]},
    "mappings?": [{"name": "", "address": "", "commands": 0, "bytes_read": 0, "bytes_written": 0,
                   "snoops": 0}],
    "hot_lines?": [{"address": "", "mapping": "", "offset": 0, "symbol?": "", "reads": 0,
                    "writes": 0, "snoops": 0, "lost": 0}],
    "contended_lines?": [{"address": "", "mapping": "", "offset": 0, "symbol?": "", "reads": 0,
                          "writes": 0, "snoops": 0, "lost": 0}]
  }],
  "model?": {
    "file": "", "precision": "", "peak_multiply_adds_per_cycle?": 0,
    "layers": [{"name": "", "operation": "", "place": "", "why_host?": "", "cycles": 0, "bytes": 0,
                "multiply_adds": 0, "utilisation": 0, "host_seconds": 0}]
  }
})";

// Before parsing, since copying a value recurses.
void require_shallow(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      at += c == '\\';
    } else if ((c == '[' || c == '{') && ++depth > kDeepestStatistics) {
      refuse("it nests deeper than the limit of {}", kDeepestStatistics);
    } else if ((c == ']' || c == '}') && depth != 0) {
      --depth;
    }
  }
}

Json parse_json(std::string_view text) {
  require_shallow(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // Without its code, and without the file's own bytes, which can be of any kind and length.
    constexpr std::size_t kLongestCause = 160;
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    refuse("it is not JSON: {}", cause.substr(0, std::min(cause.find("; last"), kLongestCause)));
  }
}

Json conformed(const Json& value, const Json& shape, const std::string& path);

Json conformed_object(const Json& object, const Json& shape, const std::string& path) {
  Json kept = Json::object();
  if (shape.contains("*")) {
    for (const auto& [key, value] : object.items()) {
      kept[key] = conformed(value, shape["*"], path + "/*");
    }
    return kept;
  }
  for (const auto& [entry, part] : shape.items()) {
    const std::string key = entry.substr(0, entry.find('?'));
    const std::string inner = fmt::format("{}/{}", path, key);
    const auto found = object.find(key);
    if (found != object.end() && !found->is_null()) {
      kept[key] = conformed(*found, part, inner);
    } else if (key != entry) {
      kept[key] = nullptr;
    } else {
      refuse("it has no {}", inner);
    }
  }
  return kept;
}

Json conformed(const Json& value, const Json& shape, const std::string& path) {
  if (shape.is_null()) return value;
  if (shape.is_number()) {
    if (!value.is_number() || value.get<double>() < 0 || value.get<double>() > 0x1p64) {
      refuse("{} is not a number from 0 to 2^64", path);
    }
    return value;
  }
  if (value.type() != shape.type()) {
    refuse("{} is of type {}, not {}", path, value.type_name(), shape.type_name());
  }
  if (shape.is_object()) return conformed_object(value, shape, path);
  if (!shape.is_array()) return value;
  Json kept = Json::array();
  for (const Json& item : value) {
    kept.push_back(conformed(item, shape[0], fmt::format("{}/{}", path, kept.size())));
  }
  return kept;
}

void require_even_timeline(const Json& timeline) {
  if (timeline.is_null()) return;
  for (const Json& series : timeline) {
    if (series.is_array() && series.size() != timeline["in_flight"].size()) {
      refuse("the lists of a timeline differ in length");
    }
  }
}

Json checked_statistics(std::string_view text) {
  const Json file = parse_json(text);
  if (!file.is_object() || !file.contains("cards") || !file.contains("schema") ||
      !file["schema"].is_number()) {
    refuse("it is not what `caper run --stats` writes");
  }
  if (const auto schema = file["schema"].get<double>(); schema != kReadableSchema) {
    refuse("its schema, {}, is {} than the {} that Caper {} reads", schema,
           schema > kReadableSchema ? "newer" : "older", kReadableSchema, CAPER_VERSION);
  }
  if (file["cards"].size() > kMostReportedCards) {
    refuse("it has more than the limit of {} cards", kMostReportedCards);
  }
  static const Json shape = Json::parse(kStatisticsShape);
  Json statistics = conformed(file, shape, "");
  parameters_of(statistics["profile"]);
  for (const Json& card : statistics["cards"]) require_even_timeline(card["timeline"]);
  return statistics;
}

template <typename Field>
void read_parameter(Field& field, const profile::Key& key, const Json& value) {
  if constexpr (std::is_same_v<Field, bool>) {
    if (!value.is_boolean()) refuse("its profile's {} is not true or false", key.name);
    field = value.get<bool>();
  } else if constexpr (std::is_arithmetic_v<Field>) {
    if (!value.is_number() || value.get<double>() < key.range.least ||
        value.get<double>() > key.range.most) {
      refuse("its profile's {} is not a number from {} to {}", key.name, key.range.least,
             key.range.most);
    }
    field = static_cast<Field>(value.get<double>());
  }
}

}  // namespace

Json parse_statistics(std::string_view text, const std::string& name) {
  try {
    return checked_statistics(text);
  } catch (const std::runtime_error& error) {
    refuse("can't report on {}: {}", name, error.what());
  }
}

Json read_statistics(const fs::path& file) {
  std::error_code unreadable;
  if (fs::file_size(file, unreadable) > kMostStatisticsBytes && !unreadable) {
    refuse("{} is larger than the limit of {} MiB", file.string(), kMostStatisticsBytes >> 20);
  }
  return parse_statistics(read_text(file), file.string());
}

psl::Parameters parameters_of(const Json& profile) {
  psl::Parameters parameters;
  const Json& values = profile.at("values");
  for (const profile::Key& key : profile::profile_keys()) {
    // A key that is newer than the file keeps its default.
    if (!values.contains(key.name)) continue;
    std::visit([&](auto field) { read_parameter(parameters.*field, key, values[key.name]); },
               key.field);
  }
  return parameters;
}

}  // namespace caper::tool::results
