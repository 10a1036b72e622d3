#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "psl/page_map.hpp"

namespace caper::psl {

/// An ERAT or a TLB. Each set is kept in order of use, so that a miss has no victim to look for.
class TranslationCache {
 public:
  static constexpr std::size_t kWays = 4;

  /// `entries / kWays` must be a power of two.
  explicit TranslationCache(std::size_t entries)
      : set_mask_(entries / kWays - 1), sets_(entries / kWays) {}

  /// The cycle from which the page's entry is filled, or null. It counts as a use.
  const Cycle* find(const Placement& placement) {
    Set& set = sets_[placement.page_index & set_mask_];
#pragma GCC unroll 4
    for (std::size_t way = 0; way < kWays; ++way) {
      if (set[way].page == placement.page) return &put_first(set, way, set[way]).filled;
    }
    return nullptr;
  }

  /// In the place of a free entry, or else of the least recently used.
  void add(const Placement& placement, Cycle filled) {
    put_first(sets_[placement.page_index & set_mask_], kWays - 1, {placement.page, filled});
    used_ = true;
  }

  void forget(unsigned context) {
    const auto is_its = [=](const Entry& entry) { return entry.page >> kContextShift == context; };
    for (Set& set : sets_) std::ranges::fill(std::ranges::remove_if(set, is_its), Entry{});
  }

  void clear() {
    if (used_) std::ranges::fill(sets_, Set{});
    used_ = false;
  }

 private:
  struct Entry {
    std::uint64_t page = ~std::uint64_t{0};
    Cycle filled = 0;
  };
  using Set = std::array<Entry, kWays>;

  static const Entry& put_first(Set& set, std::size_t vacated, Entry entry) {
#pragma GCC unroll 4
    for (std::size_t way = vacated; way > 0; --way) set[way] = set[way - 1];
    return set[0] = entry;
  }

  std::size_t set_mask_;
  std::vector<Set> sets_;
  bool used_ = false;
};

}  // namespace caper::psl
