#pragma once

#include "psl/lookout.hpp"
#include "watch/mapping_finder.hpp"

namespace caper::watch {

/// Counts what a card does into a survey.
class Surveyor {
 public:
  explicit Surveyor(Survey& survey) : survey_(survey), mappings_(survey) {}

  MappingFinder& mappings() { return mappings_; }

  void see(const psl::seen::BurstStart& start);
  void see(const psl::seen::Issue& issue);
  void see(const psl::seen::Answer& answer);
  void see(const psl::seen::Booking& booking);
  void see(const psl::seen::Snoop& snoop);
  static void see(const auto& /*other*/) {}

 private:
  void add(Timeline::Series series, psl::Cycle first, psl::Cycle last, std::uint64_t amount);
  /// If hotter lines fill its set, what is counted in the result is lost.
  LineCounts& use_line(psl::Address key, std::uint32_t mapping, std::uint32_t heat);

  Survey& survey_;
  MappingFinder mappings_;
  psl::seen::BurstStart burst_{};
  /// When the last range of each direction is due.
  std::array<psl::Cycle, 2> last_due_{};
  LineCounts uncounted_{};
};

}  // namespace caper::watch
