#pragma once

#include <memory>
#include <vector>

#include "host/instrument/byte_ring_writer.hpp"
#include "host/instrument/trace_entries.hpp"
#include "host/timeline/card_clock.hpp"

namespace caper::timeline {

/// The modelled time of one thread of the program. It stands still while the thread is inside
/// Caper, but for the costs that are charged to it there. Only its own thread changes it.
class ThreadClock {
 public:
  using Slice = instrument::HostSlice::Kind;
  enum class Purpose : std::uint8_t { Other, Read, Wait };

  ThreadClock() = default;
  ThreadClock(const ThreadClock&) = delete;
  ThreadClock& operator=(const ThreadClock&) = delete;
  virtual ~ThreadClock() = default;

  /// The calling thread's, or null if it is not timed.
  static ThreadClock* current();
  static ThreadClock* current_if_started();
  /// For an exact host, which gives each thread its clock and ends it.
  static void adopt(ThreadClock* clock);

  /// For the same, whose other threads are not the program's.
  static void measure_no_thread();

  /// These nest.
  void enter(Purpose purpose) {
    if (depth_++ == 0) end_stretch(purpose);
  }
  void leave() {
    if (depth_ == 1) begin_stretch();
    --depth_;
  }
  [[nodiscard]] bool is_inside() const { return depth_ != 0; }

  [[nodiscard]] Time now() const { return now_.load(std::memory_order_relaxed); }
  void charge(Time cost, Slice slice);
  /// A look at the card has shown nothing new. How many of those there are depends on the
  /// simulator, so they are charged only if the thread goes on without what it looked for.
  virtual void note_fruitless_poll(Time cost);
  void charge_polls();
  bool take_work_between_polls() { return std::exchange(has_worked_between_polls_, false); }
  /// The thread has what it looked for. False if that was there before.
  bool wait_until(Time time);
  /// Counts those calls.
  [[nodiscard]] std::uint64_t results() const { return results_; }
  [[nodiscard]] bool is_polling() const { return is_polling_; }

  /// It is about to attach to a card or write one of its registers.
  virtual void note_action() {}
  /// For a wait that has nothing yet. False if the cards run by themselves, so that it must sleep.
  virtual bool pass_time() { return false; }
  /// The thread has given this card work, for which it may wait by spinning on memory.
  /// That is unlikely if it has a call to wait with.
  virtual void watch(const std::shared_ptr<CardClock>& /*card*/, bool /*is_likely*/) {}
  virtual void forget(const CardClock& /*card*/) {}

  void begin_region(const char* name);
  Time end_region();

  /// The registers that it has read since its last write.
  struct Reading {
    const void* context = nullptr;
    std::uint32_t offset = 0;
    std::uint64_t value = 0;
    psl::Cycle work = 0;  ///< What that would have been, had the card been at work.
  };
  std::vector<Reading> readings;

 protected:
  /// A stretch is the program's own running, between two calls.
  virtual void begin_stretch() = 0;
  virtual void end_stretch(Purpose purpose) = 0;

  void work(Time length, Time cores);
  void skip_to(Time time) { now_.store(std::max(now(), time), std::memory_order_relaxed); }
  /// In a forked child, whose thread gets a new clock at its next call.
  static void start_afresh();
  /// At the thread's end, after which it may be used for another.
  void retire();

 private:
  struct OpenRegion {
    instrument::TimelineBlock::Region* region;  ///< Null if there was no room for its name.
    Time began;
  };

  void trace(const instrument::HostSlice& slice);

  std::atomic<Time> now_{0};
  unsigned depth_ = 0;
  bool is_polling_ = false;
  bool has_worked_between_polls_ = false;
  bool has_asked_for_ring_ = false;
  Time poll_costs_ = 0;
  std::uint64_t results_ = 0;
  std::vector<OpenRegion> regions_;
  std::unique_ptr<instrument::ByteRingWriter> trace_;
};

/// A call of the program's into Caper, whose CPU time is the simulator's and not the program's.
class Call {
 public:
  using Purpose = ThreadClock::Purpose;

  explicit Call(Purpose purpose = Purpose::Other) : Call(ThreadClock::current(), purpose) {}
  explicit Call(ThreadClock* clock, Purpose purpose = Purpose::Other) : clock_(clock) {
    if (clock_ != nullptr) clock_->enter(purpose);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    if (clock_ != nullptr) clock_->leave();
  }

  /// Null if the thread is not timed.
  [[nodiscard]] ThreadClock* clock() const { return clock_; }
  /// As the clock's, and false without one.
  [[nodiscard]] bool pass_time() const { return clock_ != nullptr && clock_->pass_time(); }

 private:
  ThreadClock* clock_;
};

}  // namespace caper::timeline
