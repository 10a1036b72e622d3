// The statistics file. Its fields never change; docs/reference/statistics.md describes them.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "host/base/files.hpp"
#include "psl_model/interface/parameters.hpp"
#include "psl_model/interface/statistics.hpp"

namespace caper::tool::results {

using Count = std::uint64_t;
using Counts = psl::Statistics;

/// Left out of the file if it is empty, whereas an empty std::optional is null there.
template <typename Value>
struct Omittable : std::optional<Value> {
  using std::optional<Value>::operator=;
};

/// An object with any keys.
template <typename Value>
struct Named : std::vector<std::pair<std::string, Value>> {};

/// A value of any type.
struct JsonText {
  std::string text;
};

struct LatencyBucket {
  Count from = 0;
  std::optional<Count> to;
  Count count = 0;
};

struct TimelineResult {
  Count cycles_per_bucket = 0;
  std::vector<Count> bytes_read, bytes_written, misses, tlb_misses, snoops;
  std::vector<double> in_flight;
};

struct MappingResult {
  std::string name, address;
  Count commands = 0, bytes_read = 0, bytes_written = 0, snoops = 0;
};

struct LineResult {
  std::string address, mapping;
  Count offset = 0;
  std::optional<std::string> symbol;
  Count reads = 0, writes = 0, snoops = 0, lost = 0;
};

/// One direction of a master, or a stream.
struct AxiPortResult {
  std::string name, protocol, direction, clock;
  double clock_mhz = 0;
  Count data_bits = 0, bursts = 0, beats = 0, bytes = 0, errors = 0, stalls = 0, total_cycles = 0,
        busy_cycles = 0, most_outstanding = 0, ids = 0;
};

struct CardResult {
  /// Nothing for a counter that is newer than the file.
  [[nodiscard]] std::optional<double> count_if_known(Count Counts::* counter) const;
  [[nodiscard]] double count(Count Counts::* counter) const {
    return count_if_known(counter).value_or(0);
  }
  /// Those that it read or wrote in its own memory.
  [[nodiscard]] double card_memory_lines() const {
    return count(&Counts::card_memory_reads) + count(&Counts::card_memory_writes);
  }

  std::string afu;
  std::optional<std::string> speed, failure;
  bool opened = false, under_chaos = false, is_share = false;
  Omittable<double> clock_mhz;
  std::array<Omittable<Count>, psl::kCounters.size()> counters;
  double use_to_card = 0, use_to_host = 0;
  std::vector<LatencyBucket> latencies;
  Named<Count> commands_by_kind, responses_by_code;
  Omittable<Count> most_in_flight;
  Omittable<double> working_while_busy;
  Omittable<std::vector<AxiPortResult>> axi_ports;
  Omittable<TimelineResult> timeline;
  Omittable<std::vector<MappingResult>> mappings;
  Omittable<std::vector<LineResult>> hot_lines, contended_lines;
  Omittable<std::vector<psl::Burst>> bursts;
};

struct LayerResult {
  std::string name, operation, place;
  std::optional<std::string> why_host;
  Count cycles = 0, bytes = 0, multiply_adds = 0;
  double utilisation = 0, host_seconds = 0;
};

/// Of `caper infer`.
struct ModelResult {
  std::string file, precision;
  std::optional<double> peak_multiply_adds_per_cycle;
  Omittable<Count> host_layers;
  Omittable<double> host_seconds;
  std::vector<LayerResult> layers;
};

/// Of `caper run --twin`.
struct TwinResult {
  Count card = 0;
  std::string choice;
  bool checked = false;
  Count jobs = 0, twin_jobs = 0, same_jobs = 0, different_jobs = 0, failed_alike = 0,
        compared_bytes = 0;
  std::optional<Count> estimated_cycles, error_cycles;
  std::optional<std::string> caveat;  ///< Why one of those two is missing.
};

/// A stretch of modelled time. The four parts add up to `seconds`.
struct SpanResult {
  std::string name;  ///< Of a region, or empty for the whole run.
  Count count = 0;   ///< How often the region was entered.
  double seconds = 0, host_seconds = 0, hand_over_seconds = 0, card_seconds = 0,
         overlap_seconds = 0;
  /// The work of all host threads, and of all cards, each added up.
  double core_seconds = 0, all_cards_seconds = 0;
};

/// A line that the program and an AFU fought over, or both used in no order.
struct ConflictResult {
  std::string address, object, host_place, afu_place;
  Count count = 0;
};

struct EndToEndResult {
  std::string host;  ///< "measured" or "exact".
  SpanResult whole;
  std::vector<SpanResult> regions;
  /// CPU time that may have been work, but was taken for waiting. It is not in `whole`.
  double uncertain_seconds = 0;
  Omittable<std::vector<ConflictResult>> false_sharing, races;
};

struct RunResult {
  static constexpr Count kSchema = 2;

  Count schema = kSchema;
  std::string caper_version;
  std::optional<Count> exit_code, signal;
  bool timed_out = false;
  double wall_seconds = 0;
  std::vector<std::string> chaos;
  Count seed = 0;
  std::string profile_name, profile_base;
  Named<JsonText> profile_values;
  psl::Parameters parameters;  ///< The numbers and switches of `profile_values`, once it is read.
  std::vector<CardResult> cards;
  Omittable<EndToEndResult> end_to_end;
  Omittable<ModelResult> model;
  Omittable<TwinResult> twin;
};

void to_json(nlohmann::ordered_json& json, const RunResult& result);
/// Trusts nothing, and refuses with the path of the field at fault.
void from_json(const nlohmann::json& json, RunResult& result);

std::string statistics_text(const RunResult& result);
/// A refusal calls the text `name`.
RunResult parse_statistics(std::string_view text, const std::string& name);
RunResult read_statistics(const fs::path& file);

/// Nothing for anything else, such as the half that a killed program leaves.
std::optional<ModelResult> parse_model(std::string_view text);

}  // namespace caper::tool::results
