#pragma once

#include <array>
#include <string>

#include "psl_model/common/ordering.hpp"
#include "psl_model/common/transaction.hpp"
#include "psl_model/interface/address_space.hpp"
#include "psl_model/interface/observer.hpp"
#include "psl_model/interface/port.hpp"
#include "psl_model/interface/statistics.hpp"
#include "psl_model/protocol/capi/rules.hpp"
#include "psl_model/protocol/capi/sequence_checker.hpp"

namespace caper::psl {

/// A command in the cycle of its issue.
struct Issue {
  const FromAfu& bus;
  const CommandKind* kind;
  bool started;
  bool has_credit;
  /// Of the context that it names, if that is attached.
  const Attachment* program;
};

/// Holds commands to the rules, remembers the last few, and words the reports.
class Checker {
 public:
  Checker(const Parameters& parameters, Observer& observer, Statistics& statistics)
      : strict_(parameters.chaos.has(ChaosKind::Rules)),
        observer_(observer),
        statistics_(statistics),
        sequences_(page_shift(parameters)) {}

  /// Whether the rules that existing AFUs break are enforced too.
  [[nodiscard]] bool strict() const { return strict_; }
  [[nodiscard]] bool directed() const { return directed_; }

  void begin_job(bool directed) {
    directed_ = directed;
    read_latency_ = 0;
    sequences_.clear();
  }
  void forget(unsigned context) { sequences_.forget(context); }

  /// The first rule that the command breaks, or null.
  const Rule* check(Cycle now, const Issue& issue);

  /// Gives the command's serial number.
  std::uint64_t note_command(Cycle now, const Command& command) {
    recent_[commands_ % recent_.size()] = {command, now, kNever, Response::Done};
    return commands_++;
  }
  void note_response(Cycle now, const Transaction& transaction) {
    if (strict_) [[unlikely]] {
      sequences_.note_response(transaction);
    }
    if (commands_ - transaction.serial > recent_.size()) return;
    Recent& entry = recent_[transaction.serial % recent_.size()];
    entry.answered = now;
    entry.response = transaction.response;
  }

  /// Reports a violation after which the AFU runs on.
  void report(Cycle now, const Rule& rule, const std::string& detail,
              unsigned context = kEveryContext);
  /// Counts a violation, and gives its message: one line, and then the recent commands.
  std::string record(Cycle now, const Rule& rule, const std::string& detail);

 private:
  struct Recent {
    Command command;
    Cycle issued;
    Cycle answered;
    Response response;
  };

  const Rule* check_alone(Cycle now, const Issue& issue);
  const Rule* check_access(Cycle now, const Issue& issue);

  bool strict_;
  Observer& observer_;
  Statistics& statistics_;
  SequenceChecker sequences_;
  bool directed_ = false;
  unsigned read_latency_ = 0;
  bool warned_of_size_ = false;
  std::uint64_t commands_ = 0;
  std::array<Recent, 8> recent_{};
};

}  // namespace caper::psl
