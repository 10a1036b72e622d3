#pragma once

#include <map>
#include <vector>

#include "psl_model/common/transaction.hpp"
#include "psl_model/protocol/capi/rules.hpp"

namespace caper::psl {

/// The rules about what may follow what, which only chaos enforces. It knows no more than the AFU
/// does: the commands, and the responses that have reached the pins.
class SequenceChecker {
 public:
  explicit SequenceChecker(unsigned page_shift) : page_shift_(page_shift) {}

  /// For a command that is right in itself. The rule that it breaks, or null.
  const Rule* check(const Command& command, const CommandKind& kind);
  void note_response(const TransactionState& transaction);

  void forget(unsigned context) { contexts_.erase(context); }
  void clear() { contexts_.clear(); }

 private:
  struct History {
    /// Those that have failed, and have had no restart.
    std::vector<Address> failed_pages;
    /// By the tags of the commands in flight: the pages of a restart; the number of an interrupt.
    std::multimap<Tag, Address> restarts;
    std::map<Tag, unsigned> interrupts;
    /// Its serial number, if it has been answered since the last failure.
    std::uint64_t last_restart = kNever;
    Address locked_line = kNoLine;
    /// Since an access last got anywhere.
    unsigned faults = 0;
    unsigned futile_restarts = 0;
    Address faulted_line = kNoLine;
    bool flushed = false;
  };

  void note_restart(History& history, const Command& command) const;
  const Rule* check_access(History& history, const Command& command) const;

  unsigned page_shift_;
  std::map<unsigned, History> contexts_;
};

}  // namespace caper::psl
