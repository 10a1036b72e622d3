#pragma once

#include "host/instrument/mapping_finder.hpp"
#include "psl_model/interface/lookout.hpp"

namespace caper::instrument {

/// Counts what a card does into a survey.
class Surveyor {
 public:
  explicit Surveyor(Survey& survey) : survey_(survey), mappings_(survey) {}

  MappingFinder& mappings() { return mappings_; }

  void see(const psl::seen::BurstStart& start);
  void see(const psl::seen::Issue& issue);
  void see(const psl::seen::Answer& answer);
  void see(const psl::seen::Booking& booking);
  void see(const psl::seen::Transfer& transfer);
  void see(const psl::seen::Snoop& snoop);
  void see(const psl::seen::Drop& /*drop*/) { in_flight_ = 0; }
  static void see(const auto& /*other*/) {}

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

  Survey& survey_;
  MappingFinder mappings_;
  psl::seen::BurstStart burst_{};
  std::array<Direction, 2> directions_{};
  LineCounts uncounted_{};
  std::uint64_t in_flight_ = 0;
};

}  // namespace caper::instrument
