// The five translation ordering modes, from table 5-5 and figure 5-1 of IBM's manual.
#pragma once

#include <bit>
#include <map>

#include "psl/parameters.hpp"

namespace caper::psl {

/// Which later commands a failure takes with it, until a restart.
enum class Flushes : std::uint8_t { Nothing, Page, All };

struct Mode {
  /// A miss holds up later commands of this mode. In every mode it holds up those to its page.
  bool in_issue_order;
  /// Otherwise it looks in the ERAT alone.
  bool walks_tables;
  bool interrupts_os;
  Flushes flushes;

  /// Otherwise a page fault is answered with FAULT, even if the page is valid.
  [[nodiscard]] constexpr bool waits_for_os() const { return flushes != Flushes::Nothing; }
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

/// The manual says two things on each of these. Unless chaos sets one, an AFU that was written for
/// either reading works.
struct Readings {
  /// A failure in Page mode flushes its whole 16 MiB, and not just its page.
  bool wide_flush = false;
  /// It flushes Abort, Pref and Spec commands too.
  bool flushes_every_mode = false;
  /// After PAGED in Page mode, a restart has to name the page.
  bool addressed_restart = false;
};

/// A failed page is aligned as a real one is, since an AFU names it by its address.
constexpr unsigned page_shift(const Parameters& parameters) {
  return static_cast<unsigned>(std::countr_zero(parameters.page_kib)) + 10;
}

/// What a failure does to its command and to later ones.
class Flushing {
 public:
  Flushing(const Parameters& parameters, const Readings& readings)
      : page_shift_(page_shift(parameters)), readings_(&readings) {}

  [[nodiscard]] bool active() const { return all_ || !pages_.empty(); }

  [[nodiscard]] bool covers(const Command& command, bool has_address) const {
    return all_ || (!pages_.empty() && has_address &&
                    (mode_of(command.ordering).waits_for_os() || readings_->flushes_every_mode) &&
                    pages_.contains(page_of(command)));
  }

  /// Returns the response that the command gets for this cause.
  Response fail(const Command& command, Response cause) {
    switch (mode_of(command.ordering).flushes) {
      case Flushes::All:
        all_ = true;
        break;
      case Flushes::Page:
        pages_.emplace(page_of(command), cause);
        break;
      case Flushes::Nothing:
        return Response::Fault;
    }
    return cause;
  }

  void restart(const Command& command) {
    all_ = false;
    std::erase_if(pages_, [&](const auto& failure) {
      const auto& [page, cause] = failure;
      return !readings_->addressed_restart || cause != Response::Paged || page == page_of(command);
    });
  }

 private:
  [[nodiscard]] Address page_of(const Command& command) const {
    constexpr unsigned kWideShift = 24;
    return command.address >> std::max(page_shift_, readings_->wide_flush ? kWideShift : 0);
  }

  unsigned page_shift_;
  const Readings* readings_;
  bool all_ = false;
  std::map<Address, Response> pages_;
};

}  // namespace caper::psl
