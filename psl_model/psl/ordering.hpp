// The five translation ordering modes. Every rule in this file is the usual reading of IBM's
// manual, and is not confirmed against a card.
#pragma once

#include <set>

#include "psl/address_space.hpp"
#include "psl/protocol.hpp"

namespace caper::psl {

/// Which later commands a failure takes with it, until a restart.
enum class Flushes : std::uint8_t { Nothing, Page, All };

struct Mode {
  /// A miss holds up later commands of this mode. In every mode it holds up those to its page.
  bool in_issue_order;
  bool walks_tables;
  bool interrupts_os;
  Flushes flushes;
};

constexpr Mode mode_of(Ordering ordering) {
  switch (ordering) {
    case Ordering::Strict:
      return {true, true, true, Flushes::All};
    case Ordering::Page:
      return {false, true, true, Flushes::Page};
    case Ordering::Abort:
      return {false, true, true, Flushes::Nothing};
    case Ordering::Pref:
      return {false, true, false, Flushes::Nothing};
    default:
      return {false, false, false, Flushes::Nothing};
  }
}

/// What a failure does to its command and to later ones.
class Flushing {
 public:
  [[nodiscard]] bool active() const { return all_ || !pages_.empty(); }

  [[nodiscard]] bool covers(const Command& command, bool has_address) const {
    return all_ ||
           (!pages_.empty() && has_address && mode_of(command.ordering).flushes == Flushes::Page &&
            pages_.contains(page_of(command)));
  }

  /// Returns the response that the command gets for this cause.
  Response fail(const Command& command, Response cause) {
    switch (mode_of(command.ordering).flushes) {
      case Flushes::All:
        all_ = true;
        break;
      case Flushes::Page:
        pages_.insert(page_of(command));
        break;
      case Flushes::Nothing:
        return cause == Response::Derror ? cause : Response::Fault;
    }
    return cause;
  }

  /// Existing AFUs end flushing of any kind with a Strict restart, whatever its address.
  void restart(const Command& command) {
    all_ = false;
    if (command.ordering == Ordering::Page) {
      pages_.erase(page_of(command));
    } else {
      pages_.clear();
    }
  }

 private:
  // Not the modelled page: an AFU that restarts a page names it by its real address.
  static Address page_of(const Command& command) { return command.address >> kHostPageShift; }

  bool all_ = false;
  std::set<Address> pages_;
};

}  // namespace caper::psl
