#include "host/libs/forest/tree_builder.hpp"

#include <algorithm>
#include <cmath>

#include "host/libs/forest/checks.hpp"

namespace caper::forest::detail {

Interval Interval::below(double bound) {
  return at_most(bound == -kInfinity ? std::nan("") : std::nextafter(bound, -kInfinity));
}

Interval Interval::above(double bound) {
  return at_least(bound == kInfinity ? std::nan("") : std::nextafter(bound, kInfinity));
}

TreeBuilder::TreeBuilder(std::size_t nodes)
    : nodes_in_file_(
          bounded("the number of nodes", static_cast<std::int64_t>(nodes), 1, kMaxNodes)),
      entries_(nodes) {}

std::int64_t TreeBuilder::child(std::int64_t number) const {
  return bounded("a child's number", number, 0, static_cast<std::int64_t>(nodes_in_file_) - 1);
}

std::int64_t TreeBuilder::add() {
  if (std::ssize(entries_) == kMaxNodes) refuse("it needs more than {} nodes", kMaxNodes);
  entries_.emplace_back();
  return std::ssize(entries_) - 1;
}

void TreeBuilder::set_split(std::int64_t number, const Branch& branch, const core::Node& node) {
  core::Node split = node;
  split.index = bounded("a split's feature", branch.feature, 0, core::kMaxFeatures - 1);
  entries_.at(static_cast<std::size_t>(number)) = {
      split,
      {static_cast<std::uint32_t>(branch.outside), static_cast<std::uint32_t>(branch.inside)}};
}

void TreeBuilder::set_interval(std::int64_t number, const Branch& branch, Interval interval) {
  const auto set_keys = [&](const Branch& to, core::Key first, core::Key extent) {
    set_split(number, to, {.first = first, .extent = extent, .kind = core::Kind::Range});
  };
  const bool has_values = interval.least <= interval.most;
  if (!has_values) return set_keys(branch, core::kMissingKey, branch.missing_is_inside ? 1 : 0);

  core::Key first = core::key_of(interval.least), last = core::key_of(interval.most);
  Branch own = branch;
  if (branch.missing_is_inside) {
    // Keys wrap around, so the missing one is next to both infinities.
    if (interval.most == Interval::kInfinity) {
      last = core::kMissingKey;
    } else if (interval.least == -Interval::kInfinity) {
      first = core::kMissingKey;
    } else {
      own.outside = add();
      set_split(own.outside, branch,
                {.first = core::kMissingKey, .extent = 1, .kind = core::Kind::Range});
    }
  }
  set_keys(own, first, last - first + 1);
}

void TreeBuilder::set_categories(std::int64_t number, const Branch& branch,
                                 std::vector<std::uint32_t> codes, bool truncates_negative_values) {
  std::ranges::sort(codes);
  core::Node mask{.kind = core::Kind::Mask,
                  .missing_is_member = branch.missing_is_inside,
                  .truncates_negative_values = truncates_negative_values};
  if (!codes.empty()) mask.first = codes.front();
  std::vector masks{mask};
  for (const std::uint32_t code : codes) {
    if (code - masks.back().first >= 64) masks.emplace_back(mask).first = code;
    masks.back().extent |= std::uint64_t{1} << (code - masks.back().first);
  }
  set_masks(number, branch, masks);
}

/// A binary search for the one mask that may have the code.
void TreeBuilder::set_masks(std::int64_t number, const Branch& branch,
                            std::span<const core::Node> masks) {
  if (masks.size() == 1) return set_split(number, branch, masks.front());
  const std::size_t half = masks.size() / 2;
  const std::int64_t lower = add(), upper = add();
  set_interval(number, {branch.feature, upper, lower, false},
               Interval::at_least(static_cast<double>(masks[half].first)));
  set_masks(lower, branch, masks.first(half));
  set_masks(upper, branch, masks.subspan(half));
}

void TreeBuilder::set_leaf(std::int64_t number, std::span<const LeafValue> leaf_values) {
  for (const LeafValue& leaf_value : leaf_values) {
    const bool is_last = &leaf_value == &leaf_values.back();
    const std::int64_t next = is_last ? 0 : add();
    entries_.at(static_cast<std::size_t>(number)) = {
        {.first = std::bit_cast<std::uint64_t>(leaf_value.value),
         .index = bounded("a leaf's output", leaf_value.output, 0, core::kMaxOutputs - 1),
         .kind = is_last ? core::Kind::Leaf : core::Kind::ChainedLeaf},
        {static_cast<std::uint32_t>(next), 0}};
    number = next;
  }
}

void TreeBuilder::set_summed_leaf(std::int64_t number, std::vector<LeafValue> leaf_values) {
  std::erase_if(leaf_values, [](const LeafValue& leaf_value) { return leaf_value.value == 0; });
  if (leaf_values.empty()) leaf_values.push_back({0, 0});
  set_leaf(number, leaf_values);
}

}  // namespace caper::forest::detail
