// The modelled time of a whole run. Every thread and card of every process adds the stretches in
// which it worked, and old stretches are folded into totals, so that memory use doesn't grow.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "host/base/fixed_text.hpp"
#include "host/instrument/liveness_lock.hpp"

namespace caper::instrument {

/// Modelled nanoseconds since the run began.
using Time = double;

struct Interval {
  Time from = 0;
  Time to = 0;
};

/// A union of intervals, in order.
class IntervalSet {
 public:
  static constexpr std::size_t kCapacity = 2048;

  /// It must not be full.
  void add(Interval interval);
  void drop_before(Time time);
  [[nodiscard]] std::span<const Interval> all() const;
  [[nodiscard]] bool is_full() const { return size_ >= kCapacity; }

 private:
  std::size_t size_;
  std::array<Interval, kCapacity> intervals_;
};

/// How a stretch of time was spent. Whatever is left of `total` was hand-over.
struct Split {
  Time total = 0;
  Time host = 0;     ///< Some thread worked.
  Time card = 0;     ///< Some card worked.
  Time overlap = 0;  ///< Both did.
  Time cores = 0;    ///< The threads' work, added up.
  Time cards = 0;
};

/// Part of the run block, and all zeros at first. Hold `lock` for all but the last reading.
class TimelineBlock {
 public:
  static constexpr std::size_t kMaxRegions = 64;

  struct Region {
    FixedText<64> name;
    std::uint64_t count;
    std::uint32_t open;  ///< How many threads are in it.
    Time opened;         ///< When the first of them entered.
    Split split;
    IntervalSet pending;
  };

  /// `cores` is the CPU time in it, which is more than its length if unseen threads shared it.
  void add_host_work(Interval interval, Time cores);
  void add_card_work(Interval interval);
  void reach(Time time) { end_ = std::max(end_, time); }

  /// Null if there is no room for another name.
  Region* enter_region(std::string_view name, Time now);
  void leave_region(Region& region, Time now);

  /// Folds everything in, for the two below. A region that is still open ends with the run.
  void finish();
  [[nodiscard]] const Split& whole() const { return whole_; }
  [[nodiscard]] std::span<const Region> regions() const;
  /// Whether every process that called Caper had an exact host.
  [[nodiscard]] bool is_wholly_exact() const { return is_exact && !is_measured; }

  LivenessLock lock;
  /// Where a new process begins: the latest time at which one has ended.
  Time last_exit;
  /// Or else that of the program which `caper run` has started, if it calls Caper. It needs no
  /// lock.
  std::atomic<Time> programs_time;
  std::int32_t launcher;
  /// CPU time that was taken for waiting without proof.
  Time uncertain;
  /// The unscaled CPU time of the processes that have ended, with that of their cards.
  Time processor_time;
  std::int32_t first_process;  ///< 0 until one has used the timeline.
  std::uint32_t running_processes;
  bool is_exact;
  bool is_measured;
  /// An exact host's threads or cards went on while a thread was where its hooks can't see.
  bool is_unrepeatable;
  bool has_too_many_regions;

 private:
  void add(IntervalSet& set, Interval interval);
  void fold(Time until);
  void measure(Split& split, std::span<const Interval> windows, Time until) const;
  void add_to_sums(Time Split::* sum, Interval interval, Time amount);

  Time folded_until_;
  Time end_;
  Split whole_;
  IntervalSet host_;
  IntervalSet card_;
  std::size_t region_count_;
  std::array<Region, kMaxRegions> regions_;
};

}  // namespace caper::instrument
