#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "psl/address_space.hpp"

namespace caper::psl {

/// Where a host page lies in the model. None of these numbers depends on its address.
struct Placement {
  std::uint64_t page = 0;        ///< Names the modelled page.
  std::uint64_t page_index = 0;  ///< Chooses its set in the ERAT and the TLB.
  std::uint64_t frame = 0;       ///< Of the host page. Chooses its sets in the cache.
};

/// Lays modelled pages over the program's memory in first-touch order, so that address
/// randomisation changes no count. A touch next to no known page starts a run of pages there; a
/// touch beside a run lengthens it. Memory grows with the runs, not with their length.
class PageMap {
 public:
  explicit PageMap(unsigned page_kib, unsigned context = 0)
      : span_((std::uint64_t{page_kib} << 10) >> kHostPageShift), context_(context) {}
  PageMap(const PageMap&) = delete;
  PageMap& operator=(const PageMap&) = delete;
  ~PageMap() = default;

  [[nodiscard]] std::optional<Placement> find(Address address);
  /// For an address that find() doesn't know.
  Placement add(Address address);

 private:
  /// In host pages.
  struct Run {
    std::uint64_t end;
    std::uint64_t first_touched;
    std::uint64_t ordinal;
  };

  [[nodiscard]] Placement place(const Run& run, std::uint64_t host_page) const;

  std::uint64_t span_;  ///< Host pages in a modelled one; a power of two.
  std::uint64_t context_;
  using Runs = std::map<std::uint64_t, Run>;
  Runs runs_;
  /// Once there are many: the run that a host page was last found in, which saves wall-clock time.
  std::vector<const Runs::value_type*> hints_;
  const Runs::value_type* latest_ = nullptr;
};

}  // namespace caper::psl
