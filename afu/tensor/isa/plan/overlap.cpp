#include "afu/tensor/isa/plan/overlap.hpp"

#include <numeric>
#include <ranges>
#include <vector>

namespace caper::tensor::core {
namespace {

/// Looks for whole numbers x, each from 0 to its `most`, whose x * stride add up to a target.
class SumSearch {
 public:
  void add(Index stride, Index most) {
    if (stride == 0 || most == 0) return;
    const auto at = std::ranges::lower_bound(terms_, stride, {}, &Term::stride);
    if (at != terms_.end() && at->stride == stride) {
      at->most += most;
    } else {
      terms_.insert(at, {stride, most});
    }
  }

  Overlap find(Index target) {
    Index reach = 0;
    Index divisor = 0;
    for (Term& term : terms_) {
      term.reach_below = reach;
      reach += term.stride * term.most;
      divisor = term.divisor = std::gcd(divisor, term.stride);
    }
    if (target < 0 || target > reach) return Overlap::No;
    // The larger strides make only multiples of their divisor, and the smaller must make the rest.
    divisor = 0;
    for (const Term& term : std::views::reverse(terms_)) {
      divisor = std::gcd(divisor, term.stride);
      if (target % divisor > term.reach_below) return Overlap::No;
    }
    if (search(terms_.size(), target)) return tries_ < 0 ? Overlap::Unknown : Overlap::Yes;
    return Overlap::No;
  }

 private:
  struct Term {
    Index stride;
    Index most;
    Index reach_below = 0;
    Index divisor = 0;  ///< Of its stride and all smaller ones.
  };

  bool search(std::size_t terms, Index target) {
    if (terms == 0) return target == 0;
    const Term& term = terms_[terms - 1];
    if (target % term.divisor != 0) return false;
    const Index least = divide_up(std::max<Index>(target - term.reach_below, 0), term.stride);
    for (Index x = std::min(term.most, target / term.stride); x >= least; --x) {
      if (--tries_ < 0 || search(terms - 1, target - x * term.stride)) return true;
    }
    return false;
  }

  std::vector<Term> terms_;
  Index tries_ = 1'000'000;
};

bool strides_nest(const View& view) {
  std::array<std::size_t, kRank> order{0, 1, 2, 3, 4, 5};
  std::ranges::sort(order, {}, [&](std::size_t axis) { return std::abs(view.strides[axis]); });
  Index reach = 0;
  for (const std::size_t axis : order) {
    if (view.shape[axis] > 1 && std::abs(view.strides[axis]) <= reach) return false;
    reach += std::abs(view.strides[axis]) * (view.shape[axis] - 1);
  }
  return true;
}

}  // namespace

std::array<std::uint64_t, 2> bounds_of(const View& view) {
  Index lowest = 0;
  Index highest = 1;
  for (std::size_t axis = 0; axis < kRank; ++axis) {
    (view.strides[axis] < 0 ? lowest : highest) += view.strides[axis] * (view.shape[axis] - 1);
  }
  return {address_at(view, lowest), address_at(view, highest)};
}

Overlap overlap(const View& a, const View& b) {
  if (product(a.shape) == 0 || product(b.shape) == 0) return Overlap::No;
  const auto [a_begin, a_end] = bounds_of(a);
  const auto [b_begin, b_end] = bounds_of(b);
  if (a_end <= b_begin || b_end <= a_begin) return Overlap::No;
  // Counting up from a's first element and down from b's last, the two must meet.
  SumSearch search;
  for (const View* view : {&a, &b}) {
    for (std::size_t axis = 0; axis < kRank; ++axis) {
      search.add(std::abs(view->strides[axis]) * bytes_of(view->type), view->shape[axis] - 1);
    }
    search.add(1, bytes_of(view->type) - 1);
  }
  return search.find(static_cast<Index>(b_end - 1 - a_begin));
}

Overlap overlap_with_itself(const View& view) {
  if (product(view.shape) == 0 || strides_nest(view)) return Overlap::No;
  // Two positions differ first in some dimension: by at least 1 there, and either way in the rest.
  for (std::size_t first = 0; first < kRank; ++first) {
    if (view.shape[first] == 1) continue;
    SumSearch search;
    Index target = -std::abs(view.strides[first]);
    search.add(std::abs(view.strides[first]), view.shape[first] - 2);
    for (std::size_t axis = first + 1; axis < kRank; ++axis) {
      search.add(std::abs(view.strides[axis]), 2 * (view.shape[axis] - 1));
      target += std::abs(view.strides[axis]) * (view.shape[axis] - 1);
    }
    if (const Overlap found = search.find(target); found != Overlap::No) return found;
  }
  return Overlap::No;
}

}  // namespace caper::tensor::core
