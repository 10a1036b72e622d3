#pragma once

#include <algorithm>
#include <array>

#include "psl_model/common/transaction.hpp"

namespace caper::psl {

/// The transactions that wait for a cycle, soonest first and then in issue order. Each is here at
/// most once. Most are added at or near one end, so this is a sorted ring and not a heap.
class EventQueue {
 public:
  void add(const Transaction& transaction, Cycle due) {
    const Entry entry{due, transaction.serial << 8 | transaction.tag()};
    std::size_t at = head_ + size_;
    if (size_ != 0 && entry < slot(head_ + size_ / 2)) {
      for (at = --head_; slot(at + 1) < entry; ++at) slot(at) = slot(at + 1);
    } else {
      for (; at != head_ && entry < slot(at - 1); --at) slot(at) = slot(at - 1);
    }
    slot(at) = entry;
    ++size_;
    due_ = std::min(due_, due);
  }

  Tag pop() {
    const auto tag = static_cast<Tag>(slot(head_++).serial_and_tag);
    due_ = --size_ == 0 ? kNever : slot(head_).due;
    return tag;
  }

  void clear() {
    size_ = 0;
    due_ = kNever;
  }

  [[nodiscard]] Cycle due() const { return due_; }

 private:
  struct Entry {
    Cycle due;
    std::uint64_t serial_and_tag;

    bool operator<(const Entry& other) const {
      return due != other.due ? due < other.due : serial_and_tag < other.serial_and_tag;
    }
  };

  Entry& slot(std::size_t at) { return entries_[at % kTagCount]; }

  Cycle due_ = kNever;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
  std::array<Entry, kTagCount> entries_{};
};

}  // namespace caper::psl
