// The tree operators of ONNX-ML.
#include "host/libs/forest/from_onnx.hpp"

#include <cmath>
#include <map>
#include <unordered_map>

#include "host/libs/forest/onnx_attributes.hpp"
#include "host/libs/forest/packer.hpp"
#include "host/libs/forest/readers.hpp"

namespace caper::forest {
namespace detail {
namespace onnx_ml {
namespace {

// These are in the order of their numbers in opset 5.
enum class Mode : std::uint8_t { AtMost, Below, AtLeast, Above, Equal, Unequal, Member, Leaf };
constexpr std::array<std::string_view, 8> kModes{"BRANCH_LEQ",    "BRANCH_LT", "BRANCH_GTE",
                                                 "BRANCH_GT",     "BRANCH_EQ", "BRANCH_NEQ",
                                                 "BRANCH_MEMBER", "LEAF"};
enum Aggregate : std::uint8_t { kAverage, kSum, kMin, kMax };
constexpr std::array<std::string_view, 4> kAggregates{"AVERAGE", "SUM", "MIN", "MAX"};
constexpr std::array<std::string_view, 5> kTransforms{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO",
                                                      "PROBIT"};
constexpr std::array kFunctions{Function::Identity, Function::Softmax, Function::Sigmoid,
                                Function::SoftmaxOfNonzero, Function::Probit};

/// What the two forms of the operator have in common.
struct SplitLists {
  explicit SplitLists(const OnnxAttributes& attributes, const std::string& thresholds_name)
      : features(attributes.integers("nodes_featureids")),
        trues(attributes.integers("nodes_truenodeids", features.size())),
        falses(attributes.integers("nodes_falsenodeids", features.size())),
        missing(attributes.integers("nodes_missing_value_tracks_true")),
        thresholds(attributes.reals(thresholds_name, features.size())) {
    if (features.empty()) refuse("it has no nodes");
    if (!missing.empty()) require_length("nodes_missing_value_tracks_true", missing.size(), size());
  }

  [[nodiscard]] std::size_t size() const { return features.size(); }
  [[nodiscard]] Branch branch(std::size_t i, std::int64_t if_true, std::int64_t if_false) const {
    return {features[i], if_true, if_false, !missing.empty() && missing[i] != 0};
  }

  std::span<const std::int64_t> features, trues, falses, missing;
  std::vector<double> thresholds;
};

void set_comparison(TreeBuilder& builder, std::int64_t number, const Branch& branch, Mode mode,
                    double threshold) {
  switch (mode) {
    case Mode::AtMost:
      return builder.set_interval(number, branch, Interval::at_most(threshold));
    case Mode::Below:
      return builder.set_interval(number, branch, Interval::below(threshold));
    case Mode::AtLeast:
      return builder.set_interval(number, branch, Interval::at_least(threshold));
    case Mode::Above:
      return builder.set_interval(number, branch, Interval::above(threshold));
    case Mode::Equal:
      return builder.set_interval(number, branch, {threshold, threshold});
    case Mode::Unequal:  // NaN is unequal to anything.
      return builder.set_interval(number, {branch.feature, branch.outside, branch.inside, false},
                                  {threshold, threshold});
    default:
      refuse("BRANCH_MEMBER is only for the operator TreeEnsemble");
  }
}

/// A binary search of sorted values. They need not be whole, so a mask won't do.
void set_members(TreeBuilder& builder, std::int64_t number, const Branch& branch,
                 std::span<const double> members) {
  if (members.size() <= 1) {
    return set_comparison(builder, number, branch, Mode::Equal,
                          members.empty() ? std::nan("") : members.front());
  }
  const std::size_t half = members.size() / 2;
  const std::int64_t lower = builder.add(), upper = builder.add();
  builder.set_interval(number, {branch.feature, upper, lower, false},
                       Interval::at_least(members[half]));
  set_members(builder, lower, branch, members.first(half));
  set_members(builder, upper, branch, members.subspan(half));
}

/// Opset 5, in which leaves have lists of their own, and NaN ends each set of members.
void read_ensemble(const OnnxAttributes& attributes, Packer& packer) {
  const SplitLists splits(attributes, "nodes_splits");
  const auto modes = attributes.reals("nodes_modes", splits.size());
  const auto true_leaves = attributes.integers("nodes_trueleafs", splits.size());
  const auto false_leaves = attributes.integers("nodes_falseleafs", splits.size());
  const auto targets = attributes.integers("leaf_targetids");
  const auto weights = attributes.reals("leaf_weights", targets.size());
  auto members = attributes.reals("membership_values");

  const auto first_leaf = static_cast<std::int64_t>(splits.size());
  const auto child = [&](std::int64_t number, std::int64_t is_leaf) -> std::int64_t {
    if (is_leaf == 0) return bounded("a node's number", number, 0, first_leaf - 1);
    return first_leaf + bounded("a leaf's number", number, 0, std::ssize(targets) - 1);
  };
  TreeBuilder builder(splits.size() + targets.size());
  auto next_member = members.begin();
  for (std::uint32_t i = 0; i < splits.size(); ++i) {
    const Branch branch = splits.branch(i, child(splits.trues[i], true_leaves[i]),
                                        child(splits.falses[i], false_leaves[i]));
    const bool is_known = modes[i] >= 0 && modes[i] <= static_cast<int>(Mode::Member);
    if (!is_known) refuse("nodes_modes has the unknown value {}", modes[i]);
    if (const auto mode = static_cast<Mode>(modes[i]); mode != Mode::Member) {
      set_comparison(builder, i, branch, mode, splits.thresholds[i]);
      continue;
    }
    if (next_member == members.end()) refuse("membership_values has too few sets");
    const auto end = std::find_if(next_member, members.end(), [](double x) { return x != x; });
    std::sort(next_member, end);
    set_members(builder, i, branch, {next_member, end});
    next_member = end == members.end() ? end : end + 1;
  }
  for (std::uint32_t i = 0; i < targets.size(); ++i) {
    builder.set_leaf(first_leaf + i, std::array{LeafValue{targets[i], weights[i]}});
  }
  const auto roots = attributes.integers("tree_roots");
  if (roots.empty()) refuse("tree_roots is missing");
  for (const std::int64_t root : roots) child(root, 0);
  packer.add(builder, roots);
}

/// Opsets 1 and 3, in which a node is known by its tree's ID and its own.
class ListedTrees {
 public:
  /// `prefix` begins the names of the lists of leaf weights.
  ListedTrees(const OnnxAttributes& attributes, const std::string& prefix)
      : splits_(attributes, "nodes_values"),
        modes_(attributes["nodes_modes"]),
        ids_(attributes.integers("nodes_nodeids", splits_.size())),
        weight_nodes_(attributes.integers(prefix + "_nodeids")),
        weight_outputs_(attributes.integers(prefix + "_ids", weight_nodes_.size())),
        weights_(attributes.reals(prefix + "_weights", weight_nodes_.size())) {
    require_length("nodes_modes", static_cast<std::size_t>(modes_.strings_size()), splits_.size());
    const auto node_trees = attributes.integers("nodes_treeids", splits_.size());
    for (std::uint32_t i = 0; i < node_trees.size(); ++i) {
      trees_[node_trees[i]].nodes.push_back(i);
      if (trees_.size() > core::kMaxTrees) refuse("it has more than {} trees", core::kMaxTrees);
    }
    const auto weight_trees = attributes.integers(prefix + "_treeids", weight_nodes_.size());
    for (std::uint32_t i = 0; i < weight_trees.size(); ++i) {
      const auto found = trees_.find(weight_trees[i]);
      if (found == trees_.end())
        refuse("a weight is for tree {}, which has no nodes", weight_trees[i]);
      found->second.leaf_values.push_back(i);
    }
  }

  void pack(Packer& packer, const ModelInfo& info) const {
    for (const auto& tree : trees_) {
      within("tree", tree.first, [&] { packer.add(builder_of(tree.second, info)); });
    }
  }

  [[nodiscard]] bool all_weights_are_for(std::int64_t output) const {
    return std::ranges::count(weight_outputs_, output) == std::ssize(weight_outputs_);
  }
  [[nodiscard]] bool has_negative_weights() const {
    return std::ranges::any_of(weights_, [](double weight) { return weight < 0; });
  }

 private:
  /// Places in the lists. The first node is the root.
  struct Tree {
    std::vector<std::uint32_t> nodes, leaf_values;
  };

  [[nodiscard]] TreeBuilder builder_of(const Tree& tree, const ModelInfo& info) const {
    TreeBuilder builder(tree.nodes.size());
    std::unordered_map<std::int64_t, std::uint32_t> numbers;
    for (const std::uint32_t i : tree.nodes) {
      if (!numbers.emplace(ids_[i], numbers.size()).second) refuse("it has two nodes {}", ids_[i]);
    }
    const auto number_of = [&](std::int64_t id) {
      const auto found = numbers.find(id);
      if (found == numbers.end()) refuse("it refers to node {}, which does not exist", id);
      return found->second;
    };
    std::vector<std::vector<LeafValue>> leaf_values(tree.nodes.size());
    for (const std::uint32_t i : tree.leaf_values) {
      leaf_values[number_of(weight_nodes_[i])].push_back({weight_outputs_[i], weights_[i]});
    }
    for (std::uint32_t number = 0; number < tree.nodes.size(); ++number) {
      const std::uint32_t i = tree.nodes[number];
      const auto mode = static_cast<Mode>(
          OnnxAttributes::choice("nodes_modes", modes_.strings(static_cast<int>(i)), kModes));
      if (mode != Mode::Leaf) {
        set_comparison(builder, number,
                       splits_.branch(i, number_of(splits_.trues[i]), number_of(splits_.falses[i])),
                       mode, splits_.thresholds[i]);
      } else if (info.combine == core::Combine::Sum) {
        builder.set_summed_leaf(number, std::move(leaf_values[number]));
      } else {
        if (leaf_values[number].empty()) leaf_values[number].push_back({0, std::nan("")});
        builder.set_leaf(number, leaf_values[number]);
      }
    }
    return builder;
  }

  SplitLists splits_;
  const ::onnx::AttributeProto& modes_;
  std::span<const std::int64_t> ids_, weight_nodes_, weight_outputs_;
  std::vector<double> weights_;
  std::map<std::int64_t, Tree> trees_;
};

/// Converters give two classes one list of weights, under the first's ID, which ONNX Runtime takes
/// for the second's probability if none is negative, and otherwise for its margin.
void follow_binary_convention(const ListedTrees& trees, ModelInfo& info) {
  LinkFunction& link = info.link;
  const bool is_first = trees.all_weights_are_for(0);
  if (is_first || trees.all_weights_are_for(1)) {
    const bool is_margin = trees.has_negative_weights() || link.function == Function::Sigmoid;
    link.decision = {is_first ? 0U : 1U, is_margin ? 0 : 0.5};
    if (is_first && link.offsets.size() < 2) {
      if (link.function == Function::Probit) refuse("PROBIT needs weights for both classes");
      if (link.function != Function::Sigmoid) link.function = Function::Identity;
      link.first_class = is_margin ? FirstClass::Negation : FirstClass::Complement;
      info.margins = 1;
    } else if (!is_first && link.offsets.size() == 1) {
      link.offsets.clear();
    }
  }
  if (link.offsets.size() == 1) link.offsets.resize(info.margins);
}

void read_classes(const OnnxAttributes& attributes, const ListedTrees& trees, ModelInfo& info) {
  const auto labels = attributes.integers("classlabels_int64s");
  const auto& names = attributes["classlabels_strings"].strings();
  if (labels.empty() == names.empty()) refuse("it must have one list of class labels");
  info.margins =
      bounded("the number of classes", std::ssize(labels) + names.size(), 1, core::kMaxOutputs);
  if (info.margins == 2) follow_binary_convention(trees, info);
  info.make_classifier();
  std::ranges::copy(labels, info.classes.begin());
  info.class_names.assign(names.begin(), names.end());
}

}  // namespace
}  // namespace onnx_ml

Model read_onnx_node(const ::onnx::NodeProto& node, const OnnxInput& input) {
  using namespace onnx_ml;
  const OnnxAttributes attributes(node);
  const bool is_classifier = node.op_type() == "TreeEnsembleClassifier";
  ModelInfo info{.features = input.features,
                 .rounds_features_to_float = input.rounds_to_float,
                 .takes_missing_values = input.takes_missing_values};
  LinkFunction& link = info.link;
  link.function = kFunctions[attributes.option("post_transform", kTransforms, 0)];
  link.offsets = attributes.reals("base_values");
  // Or the errors of a forest's float weights would break its ties.
  link.rounds_to_float = is_classifier;
  if (!is_classifier) {
    info.margins = bounded("n_targets", attributes["n_targets"].i(), 1, core::kMaxOutputs);
  }
  const std::size_t aggregate = attributes.option("aggregate_function", kAggregates, kSum);
  if (aggregate == kMin || aggregate == kMax) {
    info.combine = aggregate == kMin ? core::Combine::Least : core::Combine::Greatest;
    link.nan_means_no_value = true;
  }

  Packer packer;
  if (node.op_type() == "TreeEnsemble") {
    read_ensemble(attributes, packer);
  } else if (is_classifier || node.op_type() == "TreeEnsembleRegressor") {
    const ListedTrees trees(attributes, is_classifier ? "class" : "target");
    if (is_classifier) read_classes(attributes, trees, info);
    trees.pack(packer, info);
  } else {
    refuse("{} is not a tree operator", excerpt(node.op_type()));
  }
  if (!link.offsets.empty()) require_length("base_values", link.offsets.size(), info.margins);
  if (link.nan_means_no_value) info.initial_margins.assign(info.margins, std::nan(""));
  if (aggregate == kAverage) link.divisor = static_cast<double>(packer.trees());
  return std::move(packer).finish(std::move(info));
}

}  // namespace detail

Model model_from(const ::onnx::NodeProto& node) try {
  return detail::read_onnx_node(node, {});
} catch (const std::runtime_error& refusal) {
  throw ModelError(node.name().empty() ? node.op_type() : node.name(), refusal.what());
}

}  // namespace caper::forest
