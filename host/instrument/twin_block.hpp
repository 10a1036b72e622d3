// The part of the run block for `caper run --twin`: which jobs the twin runs, and what came of
// them.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>
#include <string>

#include "psl_model/interface/statistics.hpp"

namespace caper::instrument {

/// For messages. The twin counts as a further card, but the program sees it as part of card 0.
inline std::string card_name(std::size_t index, bool is_twin) {
  return is_twin ? "card0's twin" : "card" + std::to_string(index);
}

/// Jobs are numbered from 1. With no range it is a random sample that thins out as a run goes on.
struct JobChoice {
  static constexpr std::size_t kMostRanges = 64;
  static constexpr std::uint64_t kNoEnd = ~std::uint64_t{0};
  /// The sample has every job below twice this, and then this many each time the number doubles.
  static constexpr std::uint64_t kSampledInADoubling = 16;

  struct Range {
    std::uint64_t first;
    std::uint64_t last;
  };

  std::uint32_t range_count;
  std::array<Range, kMostRanges> all_ranges;
  std::uint64_t every;  ///< Counted from the start of each range.

  [[nodiscard]] std::span<const Range> ranges() const {
    return std::span(all_ranges).first(range_count <= kMostRanges ? range_count : 0);
  }

  /// How many jobs this one stands for, or 0 if it is not chosen.
  [[nodiscard]] std::uint64_t weight_of(std::uint64_t job) const {
    for (const Range& range : ranges()) {
      if (job >= range.first && job <= range.last && (job - range.first) % every == 0) return every;
    }
    if (range_count != 0) return 0;
    const std::uint64_t stride = std::bit_floor(job / kSampledInADoubling | 1);
    // At a random place in each stride, so that it doesn't fall into step with a program's loop.
    std::uint64_t hash = (job & ~(stride - 1)) * 0x9E37'79B9'7F4A'7C15;
    hash = (hash ^ hash >> 32) * 0xD6E8'FEB8'6659'FD93;
    return ((job ^ hash >> 32) & (stride - 1)) == 0 ? stride : 0;
  }
};

/// A job that both twins ran. The cycles leave out the latency of the write that started it.
struct TwinSample {
  std::uint64_t weight;
  std::uint64_t cycles;
  std::uint64_t twin_cycles;
};

/// The C++ AFU's cycles for jobs that the twin did not run, and that ran alone.
struct JobLengths {
  struct Bucket {
    std::atomic<std::uint64_t> jobs;
    std::atomic<std::uint64_t> cycles;
  };

  void add(std::uint64_t cycles) {
    Bucket& bucket = buckets[psl::Histogram::bucket_of(cycles)];
    ++bucket.jobs;
    bucket.cycles += cycles;
    squares += static_cast<double>(cycles) * static_cast<double>(cycles);
  }

  std::array<Bucket, psl::Histogram::kBuckets> buckets;
  std::atomic<double> squares;
};

struct TwinBlock {
  static constexpr std::size_t kMostSamples = 1 << 16;

  std::uint32_t
      card;  ///< The twin's index among the run's cards, or 0 for none. Card 0 is its pair.
  bool checks;
  JobChoice choice;
  /// The most cycles that the twin may take for a job, or 0 for the default.
  std::uint64_t limit;

  using Count = std::atomic<std::uint64_t>;
  Count jobs;
  Count idle_starts;  ///< The times that a job was submitted to an idle card.
  Count twin_jobs;
  Count same_jobs;
  Count different_jobs;
  Count failed_alike;  ///< Of the same ones: their other writes were not compared.
  Count compared_bytes;
  Count samples_taken;
  // The sums of all samples, of which only the first are kept.
  Count sampled_cycles;
  Count sampled_twin_cycles;
  Count sampled_tlb_misses;  ///< The C++ AFU's.
  JobLengths other_jobs;
  std::array<TwinSample, kMostSamples> samples;
};

}  // namespace caper::instrument
