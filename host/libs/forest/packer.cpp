#include "host/libs/forest/packer.hpp"

#include <algorithm>
#include <numeric>

#include "host/libs/forest/checks.hpp"

namespace caper::forest::detail {
namespace {

std::span<const std::uint32_t> successors_of(const TreeBuilder::Entry& entry) {
  if (entry.node.kind == core::Kind::Leaf) return {};
  return std::span(entry.next).first(entry.node.kind == core::Kind::ChainedLeaf ? 1 : 2);
}

}  // namespace

void ModelInfo::make_classifier() {
  classes.resize(outputs());
  std::iota(classes.begin(), classes.end(), 0);
}

std::uint32_t Packer::allocate(std::size_t count) {
  if (slots_ % core::kNodesInAPage + count > core::kNodesInAPage) ++slots_;
  const auto first = static_cast<std::uint32_t>(slots_);
  slots_ += count;
  if (std::cmp_greater(slots_, kMaxNodes)) refuse("the model needs more than {} nodes", kMaxNodes);
  if (slots_ > pages_.size() * core::kNodesInAPage) pages_.emplace_back();
  return first;
}

core::Node& Packer::slot(std::size_t number) {
  return pages_[number / core::kNodesInAPage].nodes[number % core::kNodesInAPage];
}

void Packer::write(std::size_t number, const TreeBuilder::Entry& entry,
                   const Placement& placement) {
  core::Node& node = slot(number) = entry.node;
  node.next = HostPtr<const core::Node>::at(placement.successors_slot);
  std::uint32_t& used = node.kind <= core::Kind::Mask ? features_used_ : outputs_used_;
  used = std::max(used, node.index + 1);
}

/// Depth first, so that a small subtree lies in one page.
void Packer::place(const TreeBuilder& builder, std::uint32_t root,
                   std::vector<Placement>& placements) {
  for (std::vector<std::uint32_t> path{root}; !path.empty();) {
    Placement& placement = placements[path.back()];
    const auto successors = successors_of(builder.entries()[path.back()]);
    if (!std::exchange(placement.has_begun, true))
      placement.successors_slot = allocate(successors.size());

    const auto open = std::ranges::find(
        successors, 0U, [&](std::uint32_t next) { return placements[next].height; });
    if (open != successors.end()) {
      if (placements[*open].has_begun) refuse("its nodes form a cycle");
      path.push_back(*open);
      continue;
    }
    placement.height = 1;
    for (std::size_t i = 0; i < successors.size(); ++i) {
      const Placement& below = placements[successors[i]];
      write(placement.successors_slot + i, builder.entries()[successors[i]], below);
      placement.height = std::max(placement.height, below.height + 1);
    }
    if (placement.height > core::kMaxDepth)
      refuse("it is more than {} nodes deep", core::kMaxDepth);
    path.pop_back();
  }
}

void Packer::add(const TreeBuilder& builder, std::span<const std::int64_t> roots) {
  if (roots_.size() + roots.size() > core::kMaxTrees) {
    refuse("the model has more than {} trees", core::kMaxTrees);
  }
  nodes_in_file_ += static_cast<std::int64_t>(builder.nodes_in_file());
  std::vector<Placement> placements(builder.entries().size());
  for (const std::int64_t number : roots) {
    const auto root = static_cast<std::uint32_t>(number);
    roots_.push_back(allocate(1));
    place(builder, root, placements);
    write(roots_.back(), builder.entries()[root], placements[root]);
  }
}

Model Packer::finish(ModelInfo info) && {
  if (info.features && features_used_ > *info.features) {
    refuse("a split uses feature {}, but there are only {}", features_used_ - 1, *info.features);
  }
  if (outputs_used_ > info.margins) {
    refuse("a leaf is for output {}, but there are only {}", outputs_used_ - 1, info.margins);
  }
  pages_.shrink_to_fit();
  for (std::size_t number = 0; number < slots_; ++number) {
    core::Node& node = slot(number);
    node.next = node.kind == core::Kind::Leaf ? nullptr : &slot(node.next.address());
  }
  auto model = std::make_shared<PackedModel>();
  for (const std::uint32_t root : roots_) model->roots.emplace_back(&slot(root));
  model->pages = std::move(pages_);
  model->nodes_in_file = nodes_in_file_;
  model->info = std::move(info);
  model->info.initial_margins.resize(model->info.margins);

  // About 256 KiB, which stay in the host's cache at fast speed.
  constexpr std::size_t kNodesInAPass = 8192;
  const std::size_t trees_in_a_pass = kNodesInAPass * trees() / std::max<std::size_t>(slots_, 1);
  model->forest = {.roots = model->roots.data(),
                   .initial_margins = model->info.initial_margins.data(),
                   .trees = static_cast<std::uint32_t>(trees()),
                   .features = features_used_,
                   .outputs = model->info.margins,
                   .trees_in_a_pass = std::max(static_cast<std::uint32_t>(trees_in_a_pass), 1U),
                   .combine = model->info.combine,
                   .rounds_to_float = model->info.rounds_features_to_float};
  return Model(std::move(model));
}

}  // namespace caper::forest::detail
