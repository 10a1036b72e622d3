#pragma once

#include <set>

#include "psl/protocol.hpp"

namespace caper::psl {

/// What a failed translation does to its command and to later ones, in each ordering mode.
/// These rules are the usual reading of IBM's manual and are not confirmed against a card.
class Translation {
 public:
  struct Failure {
    Response response;
    bool tells_program;
  };

  [[nodiscard]] bool flushes(const Command& command) const {
    return flushing_all_ || (!flushing_pages_.empty() && command.ordering == Ordering::Page &&
                             flushing_pages_.contains(page_of(command)));
  }

  Failure fail(const Command& command, Response response) {
    switch (command.ordering) {
      case Ordering::Strict:
        flushing_all_ = true;
        return {response, true};
      case Ordering::Page:
        flushing_pages_.insert(page_of(command));
        return {response, true};
      default:
        if (response != Response::Aerror) return {response, true};
        return {Response::Fault, command.ordering == Ordering::Abort};
    }
  }

  /// Existing AFUs end flushing of any kind with a Strict restart, whatever its address.
  void restart(const Command& command) {
    flushing_all_ = false;
    if (command.ordering == Ordering::Page) {
      flushing_pages_.erase(page_of(command));
    } else {
      flushing_pages_.clear();
    }
  }

 private:
  static Address page_of(const Command& command) { return command.address >> 12; }

  bool flushing_all_ = false;
  std::set<Address> flushing_pages_;
};

}  // namespace caper::psl
