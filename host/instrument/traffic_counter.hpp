#pragma once

#include "host/instrument/mapping_finder.hpp"
#include "psl_model/interface/probe.hpp"

namespace caper::instrument {

/// Counts what a card does into its TrafficStats.
class TrafficCounter {
 public:
  explicit TrafficCounter(TrafficStats& traffic) : traffic_(traffic), mappings_(traffic) {}

  MappingFinder& mappings() { return mappings_; }

  void on_event(const psl::event::BurstStart& start);
  void on_event(const psl::event::Issue& issue);
  void on_event(const psl::event::Answer& answer);
  void on_event(const psl::event::Booking& booking);
  void on_event(const psl::event::Transfer& transfer);
  void on_event(const psl::event::Snoop& snoop);
  void on_event(const psl::event::Drop& /*drop*/) { in_flight_ = 0; }
  static void on_event(const auto& /*other*/) {}

 private:
  /// For the ranges that load, or those that store.
  struct Direction {
    psl::Cycle booked_until = 0;
    psl::Cycle free_from = 0;  ///< Since when the next one to end has been served.
  };

  void add(Timeline::Series series, psl::Cycle first, psl::Cycle last, std::uint64_t amount);
  void note_issued(std::uint64_t commands);
  /// If hotter lines fill its set, what is counted in the result is lost.
  LineCounts& use_line(psl::Address key, std::uint32_t mapping, std::uint32_t heat);

  TrafficStats& traffic_;
  MappingFinder mappings_;
  psl::event::BurstStart burst_{};
  std::array<Direction, 2> directions_{};
  LineCounts uncounted_{};
  std::uint64_t in_flight_ = 0;
};

}  // namespace caper::instrument
