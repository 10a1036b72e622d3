#include "psl/page_map.hpp"

#include <algorithm>
#include <bit>

namespace caper::psl {
namespace {

constexpr std::size_t kFewRuns = 8;
constexpr std::size_t kHints = 4096;

}  // namespace

Placement PageMap::place(const Run& run, std::uint64_t host_page) const {
  // Below the first touch this wraps, which keeps the pages there whole and distinct.
  const std::uint64_t distance = host_page - run.first_touched;
  const auto page = static_cast<std::uint32_t>(distance >> std::countr_zero(span_));
  // So that programs which do the same don't all meet in the same sets.
  constexpr std::uint64_t kStagger = 37;
  const std::uint64_t first = run.ordinal + kStagger * context_;
  return {.page = context_ << kContextShift | run.ordinal << 32 | page,
          .page_index = first + page,
          .frame = first + distance};
}

std::optional<Placement> PageMap::find(Address address) {
  const std::uint64_t host_page = address >> kHostPageShift;
  const auto holds = [host_page](const Runs::value_type& run) {
    return host_page - run.first < run.second.end - run.first;
  };
  if (latest_ != nullptr && holds(*latest_)) return place(latest_->second, host_page);
  const Runs::value_type* unkept = nullptr;
  const Runs::value_type*& run = hints_.empty() ? unkept : hints_[host_page % kHints];
  if (run == nullptr || !holds(*run)) {
    const auto above = runs_.upper_bound(host_page);
    if (above == runs_.begin()) return std::nullopt;
    run = &*std::prev(above);
    if (host_page >= run->second.end) return std::nullopt;
  }
  latest_ = run;
  return place(run->second, host_page);
}

[[gnu::noinline]] Placement PageMap::add(Address address) {
  const std::uint64_t host_page = address >> kHostPageShift;
  const auto above = runs_.upper_bound(host_page);
  Run* below = above == runs_.begin() ? nullptr : &std::prev(above)->second;
  const std::uint64_t floor = below != nullptr ? below->end : 0;
  const std::uint64_t ceiling = above != runs_.end() ? above->first : ~std::uint64_t{0};

  if (below != nullptr && host_page - floor < span_) {
    below->end = std::min(floor + span_, ceiling);
    return place(*below, host_page);
  }
  if (ceiling - host_page <= span_) {
    auto run = runs_.extract(above);
    run.key() = ceiling - std::min(span_, ceiling - floor);
    return place(runs_.insert(std::move(run)).position->second, host_page);
  }
  const Run run{.end = host_page + span_, .first_touched = host_page, .ordinal = runs_.size()};
  runs_.emplace(host_page, run);
  if (runs_.size() == kFewRuns) hints_.resize(kHints);
  return place(run, host_page);
}

}  // namespace caper::psl
