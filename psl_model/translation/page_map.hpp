#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "psl_model/interface/address_space.hpp"

namespace caper::psl {

/// Where a host page lies in the model.
struct Placement {
  Address page = 0;         ///< Names the modelled page, apart from other contexts' pages.
  std::uint64_t frame = 0;  ///< Of the host page. Chooses its sets in the cache.
};

/// Lays modelled pages over the program's memory from where it is first touched, so that address
/// randomisation changes no count. A touch next to no known page starts a run of pages there, and a
/// touch beside a run lengthens it. Where two runs meet, the shorter slides into step with the
/// longer, so an area ends up as consecutive pages and frames in whatever order it was touched.
/// Memory grows with the runs, not with their length.
class PageMap {
 public:
  /// Told of each page that has slid, and so has another name.
  using Rename = std::function<void(Address from, Address to)>;

  explicit PageMap(unsigned page_kib, unsigned context = 0)
      : span_((std::int64_t{page_kib} << 10) >> kHostPageShift), context_(context) {}
  PageMap(const PageMap&) = delete;
  PageMap& operator=(const PageMap&) = delete;
  ~PageMap() = default;

  [[nodiscard]] std::optional<Placement> find(Address address);
  /// For an address that find() doesn't know. Its page has a name that no other has had since.
  Placement add(Address address, const Rename& rename);
  /// Earlier placements hold only while this stays the same.
  [[nodiscard]] std::uint64_t merges() const { return merges_; }
  void copy_from(const PageMap& other) {
    runs_ = other.runs_;
    runs_begun_ = other.runs_begun_;
    merges_ = other.merges_;
    hints_.assign(other.hints_.size(), {});
    latest_ = nullptr;
  }

 private:
  /// In host pages. A run may slide below 0.
  struct Run {
    std::int64_t end;
    std::int64_t frame_offset;
  };
  using Runs = std::map<std::int64_t, Run>;

  /// The run that a host page was last found in, which saves wall-clock time.
  struct Hint {
    const Runs::value_type* run = nullptr;
    std::uint64_t merges = 0;
  };

  [[nodiscard]] Address name_of(std::int64_t first_host_page) const;
  [[nodiscard]] Placement place(const Runs::value_type& run, std::int64_t host_page) const;
  Runs::iterator begin_at(Runs::iterator run, std::int64_t begin);
  Runs::iterator merge(Runs::iterator lower, std::int64_t& new_page, const Rename& rename);

  std::int64_t span_;  ///< Host pages in a modelled one; a power of two.
  std::uint64_t context_;
  Runs runs_;
  std::int64_t runs_begun_ = 0;
  std::uint64_t merges_ = 0;
  /// Empty until there are many runs.
  std::vector<Hint> hints_;
  const Runs::value_type* latest_ = nullptr;
};

}  // namespace caper::psl
