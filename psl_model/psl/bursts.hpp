#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "psl/observer.hpp"
#include "psl/statistics.hpp"

namespace caper::psl {

/// Counts each burst of work, from the host action that starts it to its last response, and
/// notices when the count depends on the host's pace.
class Bursts {
 public:
  Bursts(Observer& observer, Statistics& statistics)
      : observer_(observer), statistics_(statistics), open_(statistics.open_burst) {}

  /// The action reaches the AFU now, having taken `journey` cycles that are not simulated.
  void begin(Cycle now, Cycle journey) {
    end();
    ++number_;
    counted_until_ = now;
    journey_ = journey;
  }

  void end() {
    if (open_.commands != 0) observer_.on_burst(open_);
    open_ = {};
    counted_until_ = kNever;
  }

  [[nodiscard]] std::uint64_t number() const { return number_; }

  void note_command() {
    if (counted_until_ != kNever && open_.commands++ == 0) ++statistics_.burst_count;
  }

  void note_response(Cycle now) {
    if (counted_until_ == kNever) return;
    const Cycle cycles = now - std::exchange(counted_until_, now) + std::exchange(journey_, 0);
    open_.cycles += cycles;
    statistics_.cycles += cycles;
  }

  /// A read that finds other bytes than its last one did has raced with a writer.
  void note_read(Address address, std::span<const std::byte> bytes) {
    open_.bytes_read += bytes.size();
    statistics_.bytes_read += bytes.size();
    const Sighting sighting{address + bytes.size() / 2, number_, digest(bytes)};
    const Sighting last = std::exchange(sighting_of(address), sighting);
    if (last.middle == sighting.middle && last.burst == number_ && last.digest != sighting.digest) {
      note_race();
    }
  }

  void note_write(Address address, std::size_t bytes) {
    open_.bytes_written += bytes;
    statistics_.bytes_written += bytes;
    if (Sighting& last = sighting_of(address); line_of(last.middle) == line_of(address)) last = {};
  }

  void note_race() {
    if (open_.commands != 0 && !std::exchange(open_.host_dependent, true)) {
      ++statistics_.host_dependent_bursts;
    }
  }

 private:
  struct Sighting {
    Address middle = 0;  ///< Of the bytes read, which tells their address and size.
    std::uint64_t burst = 0;
    std::uint64_t digest = 0;
  };

  static std::uint64_t digest(std::span<const std::byte> bytes) {
    std::uint64_t sum = 0;
    if (bytes.size() < sizeof sum) {
      std::memcpy(&sum, bytes.data(), bytes.size());
      return sum;
    }
    for (std::size_t at = 0; at < bytes.size(); at += sizeof sum) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[at], sizeof word);
      sum = std::rotl(sum, 7) + word;
    }
    return sum;
  }

  Sighting& sighting_of(Address address) {
    return sightings_[address / kLineBytes % sightings_.size()];
  }

  Observer& observer_;
  Statistics& statistics_;
  Burst& open_;
  std::uint64_t number_ = 0;
  Cycle counted_until_ = kNever;
  Cycle journey_ = 0;
  std::array<Sighting, 128> sightings_{};
};

}  // namespace caper::psl
