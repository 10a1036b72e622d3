#pragma once

#include <bitset>
#include <vector>

#include "psl_model/coherence/cache.hpp"

namespace caper::psl {

/// Keeps the promise of a lock: that nobody else reads or writes its line meanwhile. The host runs
/// natively and can't be held back. So the AFU's writes are, until the lock ends, and a store by
/// the host counts as coming before the lock if the AFU has read nothing yet. Where neither will
/// do, the run fails. Call it only while holding the coherence bus.
class CriticalSection {
 public:
  CriticalSection(SharedParts& shared, Cache& cache) : shared_(shared), cache_(cache) {}

  /// Whether the AFU takes a line to be locked.
  [[nodiscard]] bool active() const { return state_.line != kNoLine; }
  [[nodiscard]] bool is_of(const Context& context) const { return lock_.context == &context; }

  /// For a request that has been granted.
  void begin(const Transaction& lock);
  /// Before any command is looked up, in place of Cache::notice_host_store(). True if that has
  /// settled its response.
  bool look_up(Transaction& transaction, Cycle now);
  /// For a write that is due. False if it is to go to memory as usual.
  bool hold(const Transaction& write);
  /// Gives a read the bytes that are held.
  void note_read(Transaction& read);
  /// After any step that may have ended the lock. `last` is the command that took it, if any.
  void follow(const Transaction* last, Cycle now);
  /// Lets the host see the writes. It has to, before the AFU can tell it of them.
  void publish(Cycle now);
  /// Names the writes that are held until then, or is 0.
  [[nodiscard]] std::uint64_t held_writes() const { return state_.held.any() ? publications_ : 0; }
  void end(Cycle now);
  /// When it has to follow() next, for a program that doesn't answer.
  [[nodiscard]] Cycle due() const { return late_due_; }

  /// Fails the run, with one message for a job.
  void fail(unsigned context, Cycle now, const std::string& cause);
  void begin_job() { has_failed_ = false; }

 private:
  struct State {
    Address line = kNoLine;
    bool has_read = false;
    bool has_written = false;
    bool has_read_a_host_store = false;
    /// The line as the AFU read it, and the bytes that are held.
    Line seen{};
    Line written{};
    std::bitset<kLineBytes> held{};
    /// The offsets of the 16-byte parts that hold any, in the order of their last writes.
    std::vector<std::size_t> parts{};
  };

  bool look_up_broken(Transaction& transaction, Cycle now);
  void overlay(Line& line) const;
  Commit commit(std::size_t part);
  void conclude(Commit outcome, Cycle now);
  void fail_broken(Cycle now);

  SharedParts& shared_;
  Cache& cache_;
  State state_;
  TransactionState lock_;
  Cycle late_due_ = kNever;
  std::uint64_t publications_ = 1;
  bool has_failed_ = false;
};

}  // namespace caper::psl
