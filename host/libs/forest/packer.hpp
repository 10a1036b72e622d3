// Checks trees, and lays their nodes out in pages for the AFU.
#pragma once

#include <caper/forest.hpp>

#include "host/libs/forest/link_function.hpp"
#include "host/libs/forest/tree_builder.hpp"

namespace caper::forest::detail {

/// All of a model but its trees.
struct ModelInfo {
  /// With the labels from 0 up. Call it once `margins` and the link's first class are set.
  void make_classifier();
  [[nodiscard]] std::size_t outputs() const {
    return link.first_class == FirstClass::None ? margins : 2;
  }

  Format format = Format::Onnx;
  std::optional<std::uint32_t> features{};  ///< Unless the model leaves its width open.
  std::uint32_t margins = 1;
  std::vector<double> initial_margins{};  ///< Zeros if it is empty.
  core::Combine combine = core::Combine::Sum;
  bool rounds_features_to_float = false;
  bool takes_missing_values = true;
  std::vector<std::uint32_t> required_features{};  ///< In PMML, those that may not be missing.
  bool is_multilabel = false;
  LinkFunction link{};
  std::vector<std::int64_t> classes{};
  std::vector<std::string> class_names{};
  std::vector<std::string> feature_names{};
  std::vector<std::vector<Category>> categories{};
  std::vector<std::string> category_types{};
};

struct alignas(core::kPageBytes) NodePage {
  std::array<core::Node, core::kNodesInAPage> nodes;
};

/// It points into itself, so it is never copied.
struct PackedModel {
  ModelInfo info;
  std::int64_t nodes_in_file = 0;
  std::vector<NodePage> pages;
  std::vector<HostPtr<const core::Node>> roots;
  core::Forest forest;
};

/// Bad input is refused.
class Packer {
 public:
  void add(const TreeBuilder& builder, std::span<const std::int64_t> roots);
  void add(const TreeBuilder& tree) { add(tree, std::array<std::int64_t, 1>{0}); }
  [[nodiscard]] std::size_t trees() const { return roots_.size(); }
  Model finish(ModelInfo info) &&;

 private:
  struct Placement {
    std::uint32_t successors_slot = 0;
    std::uint32_t height = 0;  ///< 0 until all below it have been placed.
    bool has_begun = false;
  };

  std::uint32_t allocate(std::size_t count);
  core::Node& slot(std::size_t number);
  void place(const TreeBuilder& builder, std::uint32_t root, std::vector<Placement>& placements);
  void write(std::size_t number, const TreeBuilder::Entry& entry, const Placement& placement);

  /// Until finish(), pointers are the numbers of slots.
  std::vector<NodePage> pages_;
  std::vector<std::uint32_t> roots_;
  std::size_t slots_ = 0;
  std::int64_t nodes_in_file_ = 0;
  std::uint32_t features_used_ = 0;
  std::uint32_t outputs_used_ = 0;
};

}  // namespace caper::forest::detail
