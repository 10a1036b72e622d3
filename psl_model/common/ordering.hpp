// The five translation ordering modes, from table 5-5 and figure 5-1 of IBM's manual.
#pragma once

#include <bit>
#include <map>

#include "psl_model/interface/address_space.hpp"
#include "psl_model/interface/parameters.hpp"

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
struct Interpretation {
  /// What a failure in Page mode flushes: the profile's page, the smallest, or the 16 MiB on each
  /// side. The last two don't depend on address randomisation, so a seed repeats.
  enum class Scope : std::uint8_t { Page, Smallest, Wide } scope = Scope::Page;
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
  Flushing(const Parameters& parameters, const Interpretation& interpretation)
      : page_shift_(page_shift(parameters)), interpretation_(&interpretation) {}

  [[nodiscard]] bool active() const { return all_ || !pages_.empty(); }

  [[nodiscard]] bool covers(const Command& command, bool has_address) const {
    if (all_ || pages_.empty() || !has_address) return all_;
    if (!mode_of(command.ordering).waits_for_os() && !interpretation_->flushes_every_mode)
      return false;
    const auto [first, last] = scope_of(command);
    return pages_.lower_bound(first) != pages_.upper_bound(last);
  }

  /// Returns the response that the command gets for this cause.
  Response fail(const Command& command, Response cause) {
    switch (mode_of(command.ordering).flushes) {
      case Flushes::All:
        all_ = true;
        break;
      case Flushes::Page:
        pages_.emplace(command.address >> kHostPageShift, cause);
        break;
      case Flushes::Nothing:
        return Response::Fault;
    }
    return cause;
  }

  void restart(const Command& command) {
    all_ = false;
    const std::pair<Address, Address> named = scope_of(command);
    std::erase_if(pages_, [&](const auto& failure) {
      const auto& [page, cause] = failure;
      return !interpretation_->addressed_restart || cause != Response::Paged ||
             (page >= named.first && page <= named.second);
    });
  }

 private:
  /// The first and the last host page whose failure would concern the command.
  [[nodiscard]] std::pair<Address, Address> scope_of(const Command& command) const {
    constexpr Address kWide = (Address{16} << 20 >> kHostPageShift) - 1;
    const Address page = command.address >> kHostPageShift;
    if (interpretation_->scope == Interpretation::Scope::Smallest) return {page, page};
    if (interpretation_->scope == Interpretation::Scope::Wide)
      return {page - std::min(page, kWide), page + kWide};
    const Address rest = (Address{1} << (page_shift_ - kHostPageShift)) - 1;
    return {page & ~rest, page | rest};
  }

  unsigned page_shift_;
  const Interpretation* interpretation_;
  bool all_ = false;
  /// By host page.
  std::map<Address, Response> pages_;
};

}  // namespace caper::psl
