#pragma once

#include <array>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include "afu/kit/operation.hpp"

namespace caper::afu::detail {

/// Operations by the cycle of their booking, and within a cycle in the order that they came. Those
/// of the near future lie in a wheel, since a tree's branches cost more than a short access does.
class Timers {
 public:
  /// Its booking is not before the last one that was popped.
  void add(Operation& operation) {
    const psl::Cycle due = operation.booking.due;
    next_ = std::min(next_, due);
    if (!is_near(due)) return static_cast<void>(far_.insert(operation));
    slots_[due % kSlots].push_back(operation);
    occupied_[word_of(due)] |= std::uint64_t{1} << due % 64;
    occupied_words_ |= std::uint64_t{1} << word_of(due);
  }

  [[nodiscard]] psl::Cycle next() const { return next_; }
  Operation& soonest() { return is_near(next_) ? slots_[next_ % kSlots].front() : *far_.begin(); }

  /// The soonest, whose cycle has come.
  Operation& pop() {
    Operation& operation = soonest();
    remove(operation);
    base_ = operation.booking.due;
    while (!far_.empty() && is_near(far_.begin()->booking.due)) {
      Operation& nearing = *far_.begin();
      far_.erase(far_.begin());
      add(nearing);
    }
    return operation;
  }

  void remove(Operation& operation) {
    const psl::Cycle due = operation.booking.due;
    if (is_near(due)) {
      operation.NearHook::unlink();
      std::uint64_t& word = occupied_[word_of(due)];
      word &= ~(std::uint64_t{slots_[due % kSlots].empty()} << due % 64);
      occupied_words_ &= ~(std::uint64_t{word == 0} << word_of(due));
    } else {
      operation.FarHook::unlink();
    }
    next_ = find_next();
  }

 private:
  static constexpr std::size_t kWords = 16;
  static constexpr std::size_t kSlots = 64 * kWords;

  struct Due {
    using type = psl::Cycle;
    psl::Cycle operator()(const Operation& operation) const { return operation.booking.due; }
  };
  using Unsized = boost::intrusive::constant_time_size<false>;

  static std::size_t word_of(psl::Cycle due) { return due / 64 % kWords; }
  static std::size_t lowest(std::uint64_t bits) {
    return static_cast<std::size_t>(std::countr_zero(bits));
  }
  [[nodiscard]] bool is_near(psl::Cycle due) const { return due - base_ < kSlots; }

  [[nodiscard]] psl::Cycle find_next() const {
    if (occupied_words_ == 0) return far_.empty() ? psl::kNever : far_.begin()->booking.due;
    const std::size_t word = word_of(base_);
    if (const std::uint64_t ahead = occupied_[word] >> base_ % 64) return base_ + lowest(ahead);
    const std::size_t steps =
        1 + lowest((occupied_words_ | occupied_words_ << kWords) >> (word + 1));
    return (base_ / 64 + steps) * 64 + lowest(occupied_[(word + steps) % kWords]);
  }

  /// The wheel has the cycles from this one on.
  psl::Cycle base_ = 0;
  psl::Cycle next_ = psl::kNever;
  std::uint64_t occupied_words_ = 0;
  std::array<std::uint64_t, kWords> occupied_{};
  std::array<boost::intrusive::list<Operation, boost::intrusive::base_hook<NearHook>, Unsized>,
             kSlots>
      slots_;
  boost::intrusive::multiset<Operation, boost::intrusive::key_of_value<Due>, Unsized> far_;
};

}  // namespace caper::afu::detail
