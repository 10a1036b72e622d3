#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "host/instrument/traffic_stats.hpp"

namespace caper::instrument {

/// Keeps the table of mappings. It has to look while the program runs: by the end, a buffer
/// may be unmapped, or the process gone.
class MappingFinder {
 public:
  explicit MappingFinder(TrafficStats& traffic) : traffic_(traffic) {}

  /// `process` is 0 for this one.
  void attach(std::uint16_t space, pid_t process);
  /// The program has had a turn, and may have mapped something else.
  void doubt();

  /// The index in the table, for a key as psl::TransactionState has it.
  std::uint32_t find(psl::Address key) {
    for (const Recent& recent : recent_) {
      if (key - recent.key < recent.bytes) return recent.index;
    }
    return search(key);
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Area {
    psl::Address start = 0;
    psl::Address end = 0;
    std::string name{};
    std::string image{};
    psl::Address image_start = 0;
    std::uint32_t index = TrafficStats::kOtherMapping;
  };

  struct Space {
    pid_t process = 0;
    bool in_doubt = true;
    std::vector<Area> areas{};
  };

  struct Recent {
    psl::Address key = 0;
    psl::Address bytes = 0;
    std::uint32_t index = 0;
  };

  static std::vector<Area> read_areas(pid_t process);
  std::uint32_t search(psl::Address key);
  [[nodiscard]] bool may_read() const;
  void read(Space& space);
  std::uint32_t enter(const Area& area);

  TrafficStats& traffic_;
  std::map<psl::Address, Space> spaces_;
  std::array<Recent, 4> recent_{};
  std::size_t searches_ = 0;
  unsigned reads_ = 0;
  Clock::time_point next_read_;
};

}  // namespace caper::instrument
