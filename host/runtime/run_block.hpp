// The memory that `caper run` shares with the programs under it: settings go down and counts come
// up. Cards count straight into it, so the counts survive however the program ends.
#pragma once

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <string>
#include <string_view>

#include "psl/parameters.hpp"
#include "psl/statistics.hpp"

namespace caper::runtime {

/// The environment variable that holds the block's path.
inline constexpr const char* kRunVariable = "CAPER_RUN";
inline constexpr std::size_t kMaxCards = 16;

template <std::size_t kBytes>
struct FixedText {
  std::array<char, kBytes> bytes;

  /// Cuts what doesn't fit.
  void assign(std::string_view text) { bytes[text.copy(bytes.data(), kBytes - 1)] = '\0'; }
  [[nodiscard]] std::string str() const {
    const std::string_view all(bytes.data(), kBytes);
    return std::string(all.substr(0, all.find('\0')));
  }
};

enum class Activity : std::uint8_t { Detached, Working, Silent, Polling, Idle, Ended, Halted };

enum class Speed : std::uint8_t { Rtl, Timed, Fast };
/// As `caper run --speed` takes them and the statistics give them.
inline constexpr std::array kSpeedNames{"rtl", "timed", "fast"};

/// One card in one process, or several that followed each other.
struct alignas(64) CardRecord {
  psl::Statistics statistics;
  std::uint32_t card;
  Activity activity;
  Speed speed;
  bool under_chaos;
  bool wave_open;
  bool opened;
  /// The counts are one program's share of a served card in directed mode.
  bool is_share;
  FixedText<512> failure;  ///< The first reason why the simulation failed; empty if it didn't.
};

struct BurstRecord {
  psl::Burst burst;
  std::uint32_t card;
};

/// The first bursts of a run, in the order of their ends.
struct BurstLog {
  static constexpr std::size_t kCapacity = 100'000;

  std::atomic<std::uint64_t> taken;
  std::array<BurstRecord, kCapacity> records;
};

struct CardSetup {
  enum class Use : std::uint8_t { Free, Claimed, Set };

  std::atomic<Use> use;
  FixedText<PATH_MAX> spec;
  FixedText<PATH_MAX> module;
  FixedText<PATH_MAX> wave;  ///< Empty for none.
  std::atomic<std::uint32_t> waves_started;
};

/// All zeros at first. Only the pages in use take up memory.
struct RunBlock {
  static constexpr std::size_t kMaxRecords = 65536;

  FixedText<64> version;
  FixedText<PATH_MAX> server;  ///< The socket of the server that has the cards, if one does.
  /// By --afu or the server. The rest of `cards` are for the AFUs that programs name themselves.
  std::uint32_t chosen_cards;
  bool speed_is_chosen;
  std::atomic<std::uint32_t> records_taken;
  psl::Parameters parameters;
  bool logs_bursts;
  psl::Cycle wave_from;
  psl::Cycle wave_to;
  std::array<CardSetup, kMaxCards> cards;
  BurstLog bursts;
  std::array<CardRecord, kMaxRecords> records;
};

/// Maps the block at `path` for the rest of the process's life. Throws Error.
RunBlock& map_run_block(const std::string& path);

/// The file for a card's waveform, where `earlier` were written before it in this run.
std::string wave_file(const std::string& path, std::uint32_t earlier);

}  // namespace caper::runtime
