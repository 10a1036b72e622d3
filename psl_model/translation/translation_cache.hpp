#pragma once

#include <bit>
#include <utility>
#include <vector>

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
  TranslationCache(std::size_t entries, unsigned page_kib)
      : capacity_(entries), page_shift_(std::countr_zero(Address{page_kib} << 10)) {}

  /// Null if the page has no entry. It counts as a use.
  const Translation* find(Address page) {
    if (Entry& newest = entries_[entries_[kEnds].older]; newest.page == page) return &newest.value;
    const Slot slot = link_to(page);
    if (slot == kEnds) return nullptr;
    unlink(slot);
    link(slot, kEnds);
    return &entries_[slot].value;
  }

  /// For a page that has no entry. It takes a free one, or else the least recently used.
  void add(Address page, Translation value) {
    Slot slot = entries_[kEnds].newer;
    if (entries_.size() <= capacity_) {
      slot = static_cast<Slot>(entries_.size());
      entries_.emplace_back();
      if (2 * entries_.size() > chains_.size()) grow();
    } else {
      if (entries_[slot].page != kNoLine) unname(slot);
      unlink(slot);
    }
    entries_[slot].value = value;
    name(slot, page);
    link(slot, kEnds);
  }

  void rename(Address from, Address to) {
    const Slot slot = link_to(from);
    if (slot == kEnds || link_to(to) != kEnds) return;
    unname(slot);
    name(slot, to);
  }

  void forget(unsigned context) {
    for (Slot slot = 1; slot < entries_.size(); ++slot) {
      Entry& entry = entries_[slot];
      if (entry.page == kNoLine || entry.page >> kContextShift != context) continue;
      unname(slot);
      entry.page = kNoLine;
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
    chains_.assign(kFewChains, kEnds);
  }

 private:
  using Slot = std::uint32_t;
  /// The entries form a ring in order of use, whose two ends meet at this one.
  static constexpr Slot kEnds = 0;
  static constexpr std::size_t kFewChains = 256;

  struct Entry {
    Address page = kNoLine;
    Translation value;
    Slot older = kEnds;
    Slot newer = kEnds;
    Slot next_in_chain = kEnds;
  };

  /// Neighbouring pages have neighbouring chains, so a sweep over memory meets no collision.
  Slot& chain_of(Address page) {
    const Address number = page >> page_shift_;
    return chains_[(number + ((number >> 10) * 0x9E37'79B9'7F4A'7C15 >> 40)) &
                   (chains_.size() - 1)];
  }

  /// What leads to the page's entry, or else ends its chain.
  Slot& link_to(Address page) {
    Slot* at = &chain_of(page);
    while (*at != kEnds && entries_[*at].page != page) at = &entries_[*at].next_in_chain;
    return *at;
  }

  void name(Slot slot, Address page) {
    entries_[slot].page = page;
    entries_[slot].next_in_chain = std::exchange(chain_of(page), slot);
  }
  void unname(Slot slot) { link_to(entries_[slot].page) = entries_[slot].next_in_chain; }

  [[gnu::cold, gnu::noinline]] void grow() {
    chains_.assign(2 * chains_.size(), kEnds);
    for (Slot slot = 1; slot < entries_.size(); ++slot) {
      if (entries_[slot].page != kNoLine) name(slot, entries_[slot].page);
    }
  }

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
  int page_shift_;
  std::vector<Entry> entries_{1};
  std::vector<Slot> chains_ = std::vector<Slot>(kFewChains, kEnds);
};

}  // namespace caper::psl
