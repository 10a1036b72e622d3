#include "psl_model/translation/page_map.hpp"

namespace caper::psl {
namespace {

constexpr std::size_t kFewRuns = 8;
constexpr std::size_t kHints = 4096;
// So that programs which do the same don't all meet in the same sets of the cache.
constexpr std::int64_t kStagger = 37;

std::int64_t host_page_of(Address address) {
  return static_cast<std::int64_t>(address >> kHostPageShift);
}

}  // namespace

Address PageMap::name_of(std::int64_t first_host_page) const {
  return context_ << kContextShift |
         address_of_key(static_cast<Address>(first_host_page) << kHostPageShift);
}

Placement PageMap::place(const Runs::value_type& run, std::int64_t host_page) const {
  return {.page = name_of(host_page - ((host_page - run.first) & (span_ - 1))),
          .frame = static_cast<std::uint64_t>(host_page + run.second.frame_offset)};
}

std::optional<Placement> PageMap::find(Address address) {
  const std::int64_t host_page = host_page_of(address);
  const auto holds = [host_page](const Runs::value_type& run) {
    return host_page >= run.first && host_page < run.second.end;
  };
  if (latest_ != nullptr && holds(*latest_)) return place(*latest_, host_page);
  Hint unkept;
  Hint& hint = hints_.empty() ? unkept : hints_[static_cast<std::size_t>(host_page) % kHints];
  if (hint.run == nullptr || hint.merges != merges_ || !holds(*hint.run)) {
    const auto above = runs_.upper_bound(host_page);
    if (above == runs_.begin()) return std::nullopt;
    hint = {&*std::prev(above), merges_};
    if (!holds(*hint.run)) return std::nullopt;
  }
  latest_ = hint.run;
  return place(*latest_, host_page);
}

[[gnu::noinline]] Placement PageMap::add(Address address, const Rename& rename) {
  const std::int64_t host_page = host_page_of(address);
  std::int64_t new_page = host_page;
  auto run = runs_.upper_bound(host_page);
  if (run != runs_.begin() && host_page - std::prev(run)->second.end < span_) {
    new_page = (--run)->second.end;
    run->second.end += span_;
  } else if (run != runs_.end() && run->first - host_page <= span_) {
    new_page = run->first - span_;
    run = begin_at(run, new_page);
  } else {
    const std::int64_t frame = runs_begun_++ + kStagger * static_cast<std::int64_t>(context_);
    run = runs_.emplace_hint(run, host_page, Run{host_page + span_, frame - host_page});
    if (runs_.size() == kFewRuns) hints_.resize(kHints);
  }

  for (;;) {
    if (std::next(run) != runs_.end() && std::next(run)->first <= run->second.end) {
      run = merge(run, new_page, rename);
    } else if (run != runs_.begin() && std::prev(run)->second.end >= run->first) {
      run = merge(std::prev(run), new_page, rename);
    } else {
      break;
    }
  }
  // The new page may have slid off the address, which is to miss all the same.
  const Placement placement = place(*run, host_page);
  if (placement.page != name_of(new_page)) rename(placement.page, name_of(new_page));
  return placement;
}

PageMap::Runs::iterator PageMap::begin_at(Runs::iterator run, std::int64_t begin) {
  auto node = runs_.extract(run);
  node.key() = begin;
  return runs_.insert(std::move(node)).position;
}

/// With the run above it, which it meets, or overlaps by less than a page. Both keep their pages.
PageMap::Runs::iterator PageMap::merge(Runs::iterator lower, std::int64_t& new_page,
                                       const Rename& rename) {
  const auto upper = std::next(lower);
  const std::int64_t overlap = lower->second.end - upper->first;
  const bool lower_stays = lower->second.end - lower->first >= upper->second.end - upper->first;
  const auto& [begin, sliding] = lower_stays ? *upper : *lower;
  const std::int64_t shift = lower_stays ? overlap : -overlap;
  for (std::int64_t page = begin; shift != 0 && page < sliding.end; page += span_) {
    rename(name_of(page), name_of(page + shift));
  }
  // A page of the other run may lie in the overlap, but is out of step.
  if (new_page >= begin && new_page < sliding.end && (new_page - begin) % span_ == 0) {
    new_page += shift;
  }

  lower->second = {.end = upper->second.end + (lower_stays ? overlap : 0),
                   .frame_offset = (lower_stays ? lower : upper)->second.frame_offset};
  runs_.erase(upper);
  ++merges_;
  latest_ = nullptr;
  return lower_stays ? lower : begin_at(lower, lower->first - overlap);
}

}  // namespace caper::psl
