// When and where a card's traffic went, in a fixed amount of memory that `caper` shares.
// All zeros at first. docs/reference/statistics.md says what each part counts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "host/base/fixed_text.hpp"
#include "psl_model/interface/axi.hpp"

namespace caper::instrument {

/// Sums over equal stretches of a card's bursts, laid end to end. They double as the run grows.
struct Timeline {
  static constexpr std::size_t kBuckets = 512;
  static constexpr unsigned kLeastShift = 6;
  enum Series : std::uint8_t { BytesRead, BytesWritten, Latency, Misses, TlbMisses, Snoops };
  static constexpr std::size_t kSeries = Snoops + 1;

  unsigned doublings;
  std::array<std::array<double, kBuckets>, kSeries> sums;

  [[nodiscard]] unsigned shift() const { return kLeastShift + std::min(doublings, 49U); }

  /// Spreads `amount` evenly over the cycles from `first` to `last`.
  void add(Series series, psl::Cycle first, psl::Cycle last, double amount) {
    while (last >> shift() >= kBuckets) halve();
    const unsigned bits = shift();
    if (first >> bits == last >> bits) {
      sums[series][last >> bits] += amount;
      return;
    }
    const double each = amount / static_cast<double>(last - first + 1);
    for (psl::Cycle bucket = first >> bits; bucket <= last >> bits; ++bucket) {
      const psl::Cycle end = std::min(last, (bucket << bits) | ((psl::Cycle{1} << bits) - 1));
      sums[series][bucket] += each * static_cast<double>(end - std::max(first, bucket << bits) + 1);
    }
  }

 private:
  void halve() {
    ++doublings;
    for (auto& series : sums) {
      for (std::size_t i = 0; i < kBuckets / 2; ++i) series[i] = series[2 * i] + series[2 * i + 1];
      std::fill(series.begin() + kBuckets / 2, series.end(), 0);
    }
  }
};

struct Mapping {
  psl::Address start;
  psl::Address end;
  FixedText<512> name;  ///< As in /proc/PID/maps, so empty for anonymous memory.
  /// The file that it maps or directly follows, as a .bss does, and where that file's start is.
  FixedText<512> image;
  psl::Address image_start;
  std::uint64_t commands;
  std::uint64_t bytes_read;
  std::uint64_t bytes_written;
  std::uint64_t snoops;
};

struct LineCounts {
  psl::Address key;  ///< As psl::TransactionState has it.
  std::uint64_t reads;
  std::uint64_t writes;
  std::uint64_t snoops;
  std::uint64_t lost;
  /// Rises with each use, and falls with each line that wants its place.
  std::uint32_t heat;
  std::uint32_t mapping;
};

/// Of the bursts that have ended, in one direction.
struct AxiCounts {
  std::uint64_t bursts;
  std::uint64_t beats;
  std::uint64_t bytes;
  std::uint64_t errors;
  std::uint64_t stalls;
  std::uint64_t total_cycles;
  std::uint64_t busy_cycles;
  std::uint64_t most_outstanding;
  std::uint64_t ids;  ///< A bit for each ID, modulo 64.
};

struct AxiPortCounts {
  psl::AxiPort port;
  psl::Name clock;
  double clock_mhz;
  std::array<AxiCounts, 2> directions;  ///< From memory, and to it.
};

struct TrafficStats {
  static constexpr std::size_t kMappings = 256;
  /// For what has no known mapping, or finds the table full.
  static constexpr std::uint32_t kOtherMapping = 0;
  static constexpr std::size_t kLineSets = 1024;

  Timeline timeline;
  std::uint64_t most_in_flight;
  /// Of RTL's cycles with a command in flight; see StateSampler.
  std::uint64_t samples;
  std::uint64_t working_samples;
  std::uint32_t last_mapping;
  std::array<Mapping, kMappings> mappings;
  std::array<std::array<LineCounts, 4>, kLineSets> lines;
  std::array<AxiPortCounts, psl::kMaxAxiPorts> axi_ports;
};

}  // namespace caper::instrument
