#pragma once

#include <vector>

#include "psl_model/common/line_map.hpp"
#include "psl_model/interface/address_space.hpp"

namespace caper::psl {

struct Translation {
  /// When the table walk is over.
  Cycle walked = 0;
  /// When it can be used, which is later if the operating system has to see to the page.
  Cycle filled = 0;
};

/// An ERAT or a TLB: the pages that were most recently used. It is fully associative, since the
/// sets of a real one would depend on addresses that change from run to run.
class TranslationCache {
 public:
  explicit TranslationCache(std::size_t entries) : capacity_(entries) {}

  /// Null if the page has no entry. It counts as a use.
  const Translation* find(Address page) {
    if (Entry& newest = entries_[entries_[kEnds].older]; newest.page == page) return &newest.value;
    const Slot* slot = slots_.find(page);
    if (slot == nullptr) return nullptr;
    unlink(*slot);
    link(*slot, kEnds);
    return &entries_[*slot].value;
  }

  /// For a page that has no entry. It takes a free one, or else the least recently used.
  void add(Address page, Translation value) {
    Slot slot = entries_[kEnds].newer;
    if (entries_.size() <= capacity_) {
      slot = static_cast<Slot>(entries_.size());
      entries_.emplace_back();
    } else {
      if (entries_[slot].page != kNoLine) slots_.erase(entries_[slot].page);
      unlink(slot);
    }
    entries_[slot].page = page;
    entries_[slot].value = value;
    slots_.insert(page, slot);
    link(slot, kEnds);
  }

  void rename(Address from, Address to) {
    const Slot* found = slots_.find(from);
    if (found == nullptr || slots_.find(to) != nullptr) return;
    const Slot slot = *found;
    slots_.erase(from);
    slots_.insert(to, slot);
    entries_[slot].page = to;
  }

  void forget(unsigned context) {
    for (Slot slot = 1; slot < entries_.size(); ++slot) {
      Entry& entry = entries_[slot];
      if (entry.page == kNoLine || entry.page >> kContextShift != context) continue;
      slots_.erase(std::exchange(entry.page, kNoLine));
      unlink(slot);
      link(slot, entries_[kEnds].newer);
    }
  }

  /// Every walk counts as over.
  void forget_times() {
    for (Entry& entry : entries_) entry.value = {};
  }

  void clear() {
    entries_.assign(1, {});
    slots_.clear();
  }

 private:
  using Slot = std::uint32_t;
  /// The entries form a ring in order of use, whose two ends meet at this one.
  static constexpr Slot kEnds = 0;

  struct Entry {
    Address page = kNoLine;
    Translation value;
    Slot older = kEnds;
    Slot newer = kEnds;
  };

  void unlink(Slot slot) {
    const Entry& entry = entries_[slot];
    entries_[entry.older].newer = entry.newer;
    entries_[entry.newer].older = entry.older;
  }

  void link(Slot slot, Slot newer) {
    const Slot older = std::exchange(entries_[newer].older, slot);
    entries_[older].newer = slot;
    entries_[slot].older = older;
    entries_[slot].newer = newer;
  }

  std::size_t capacity_;
  std::vector<Entry> entries_{1};
  LineMap<Slot> slots_;
};

}  // namespace caper::psl
