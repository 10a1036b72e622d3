// The JSON of XGBoost's save_model(), and the one line of JSON in LightGBM's text.
#include <cmath>

#include "host/libs/forest/packer.hpp"
#include "host/libs/forest/readers.hpp"
#include "host/libs/forest/xgboost_json.hpp"

namespace caper::forest::detail {
namespace xgboost {
namespace {

/// Of the XGBoost that saved the file, the major number first.
using Version = std::vector<std::int64_t>;

/// The codes that go right, for each categorical split.
std::map<std::int64_t, std::vector<std::uint32_t>> categories_of(const Json& tree) {
  if (!tree.contains("categories_nodes")) return {};
  const auto nodes = list_of(tree, "categories_nodes");
  const auto starts = list_of(tree, "categories_segments", nodes.size());
  const auto sizes = list_of(tree, "categories_sizes", nodes.size());
  const auto codes = list_of(tree, "categories");
  std::map<std::int64_t, std::vector<std::uint32_t>> sets;
  std::int64_t end = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::uint32_t start = bounded("a category segment", starts[i], end, std::ssize(codes));
    const std::uint32_t size = bounded("a category size", sizes[i], 0, std::ssize(codes) - start);
    end = start + size;
    std::vector<std::uint32_t>& set = sets[nodes[i]];
    for (const std::int64_t code : std::span(codes).subspan(start, size)) {
      set.push_back(bounded("a category's code", code, 0, (1 << 24) - 1));
    }
  }
  return sets;
}

/// For trees that have a value for every output in each leaf.
void set_vector_leaves(TreeBuilder& builder, const Json& tree, std::size_t width, float weight) {
  const auto lefts = list_of(tree, "left_children"), rights = list_of(tree, "right_children");
  // From version 3.2, a leaf's right child is its place in a list of their own.
  const bool are_apart = tree.contains("leaf_weights");
  const auto values = list_of<float>(tree, are_apart ? "leaf_weights" : "base_weights");
  const auto last = static_cast<std::int64_t>(values.size() / width) - 1;
  for (std::uint32_t node = 0; node < lefts.size(); ++node) {
    if (lefts[node] != -1) continue;
    const std::size_t place = bounded("a leaf's number", are_apart ? rights[node] : node, 0, last);
    std::vector<LeafValue> leaf_values(width);
    for (std::uint32_t i = 0; i < width; ++i)
      leaf_values[i] = {i, values[place * width + i] * weight};
    builder.set_leaf(node, leaf_values);
  }
}

TreeBuilder read_tree(const Json& tree, std::int64_t output, float weight) {
  const Json& parameters = member(tree, "tree_param");
  const std::size_t nodes = count_of(parameters, "num_nodes", kMaxNodes);
  const std::size_t width = count_of(parameters, "size_leaf_vector", core::kMaxOutputs);
  const auto lefts = list_of(tree, "left_children", nodes);
  const auto rights = list_of(tree, "right_children", nodes);
  const auto features = list_of(tree, "split_indices", nodes);
  const auto conditions = list_of<float>(tree, "split_conditions", nodes);
  const auto default_lefts = list_of(tree, "default_left", nodes);
  const auto types = tree.contains("split_type") ? list_of(tree, "split_type", nodes)
                                                 : std::vector<std::int64_t>(nodes);
  auto categories = categories_of(tree);

  TreeBuilder builder(nodes);
  for (std::uint32_t i = 0; i < nodes; ++i) {
    if (lefts[i] == -1) {
      if (width <= 1) builder.set_leaf(i, std::array{LeafValue{output, conditions[i] * weight}});
      continue;
    }
    const std::int64_t left = builder.child(lefts[i]), right = builder.child(rights[i]);
    if (bounded("a split_type", types[i], 0, 1) == 0) {
      builder.set_interval(i, {features[i], left, right, default_lefts[i] != 0},
                           Interval::below(conditions[i]));
    } else {
      if (!categories.contains(i)) refuse("node {} is not in categories_nodes", i);
      builder.set_categories(i, {features[i], right, left, default_lefts[i] == 0},
                             std::move(categories[i]), false);
    }
  }
  if (width > 1) set_vector_leaves(builder, tree, width, weight);
  return builder;
}

/// "classifier", "regressor" or "ranker" if a scikit-learn class has saved it.
std::string estimator_of(const Json& learner) {
  if (!learner.contains("attributes") || !learner["attributes"].contains("scikit_learn")) return "";
  const Json saved = parse(text_of(learner["attributes"], "scikit_learn"));
  return saved.contains("_estimator_type") ? text_of(saved, "_estimator_type") : "";
}

void read_objective(const Json& learner, const Version& version, ModelInfo& info) {
  using enum Function;
  static const std::map<std::string_view, Function> kFunctions{
      {"reg:squarederror", Identity},
      {"reg:linear", Identity},
      {"reg:squaredlogerror", Identity},
      {"reg:pseudohubererror", Identity},
      {"reg:absoluteerror", Identity},
      {"reg:quantileerror", Sort},
      {"reg:expectileerror", CumulativeSoftplus},
      {"rank:pairwise", Identity},
      {"rank:ndcg", Identity},
      {"rank:map", Identity},
      {"reg:logistic", Sigmoid},
      {"binary:logistic", Sigmoid},
      {"binary:logitraw", Identity},
      {"binary:hinge", Step},
      {"count:poisson", Exp},
      {"reg:gamma", Exp},
      {"reg:tweedie", Exp},
      {"survival:cox", Exp},
      {"survival:aft", Exp},
      {"multi:softmax", Softmax},
      {"multi:softprob", Softmax}};
  const std::string& name = text_of(member(learner, "objective"), "name");
  const auto found = kFunctions.find(name);
  if (found == kFunctions.end()) refuse("the objective {} is not supported", excerpt(name));
  info.link.function = found->second == Sort && version < Version{3, 4} ? Identity : found->second;

  // An estimator's class, more than its objective, decides whether it predicts labels.
  const std::string estimator = estimator_of(learner);
  const bool has_classes = name.starts_with("multi:");
  const bool has_labels = estimator.empty() ? has_classes || name.starts_with("binary:")
                                            : estimator == "classifier" || name == "multi:softmax";
  info.is_multilabel = has_labels && !has_classes && info.margins > 1;
  if (!has_labels || info.is_multilabel) return;
  if (!has_classes) info.link.first_class = FirstClass::Complement;
  info.make_classifier();
}

/// The file has them as scores, from after the link function.
void read_base_scores(const Json& parameters, ModelInfo& info) {
  auto scores = numbers_in<float>("base_score", text_of(parameters, "base_score"), "[], ");
  if (scores.size() == 1) scores.assign(info.margins, float{scores.front()});
  require_length("base_score", scores.size(), info.margins);
  if (info.link.function == Function::CumulativeSoftplus) {
    for (std::size_t i = scores.size() - 1; i > 0; --i) {
      const float gap = std::max(scores[i] - scores[i - 1] - kLeastGap, kLeastGap);
      scores[i] = gap + std::log(-std::expm1(-gap));
    }
  }
  for (float score : scores) {
    if (info.link.function == Function::Sigmoid) {
      constexpr float kEdge = 1e-6F;
      if (score < 0 || score > 1) refuse("base_score is {}, but must be from 0 to 1", score);
      score = -std::log(1 / std::clamp(score, kEdge, 1 - kEdge) - 1);
    } else if (info.link.function == Function::Exp) {
      score = std::log(score);
    }
    info.initial_margins.push_back(score);
  }
}

/// After early stopping, the scikit-learn classes predict from the best iteration, and a Booster
/// from the last. The file says which of them saved it.
std::size_t trees_in_use(const Json& learner, const Json& model, const ModelInfo& info) {
  const std::size_t trees = array_of(model, "trees").size();
  if (!learner.contains("attributes")) return trees;
  const Json& attributes = learner["attributes"];
  if (!attributes.contains("scikit_learn") || !attributes.contains("best_iteration")) return trees;
  const std::size_t iterations = count_of(attributes, "best_iteration", core::kMaxTrees) + 1;
  if (model.contains("iteration_indptr")) {
    const auto starts = list_of(model, "iteration_indptr");
    if (iterations >= starts.size()) return trees;
    return bounded("iteration_indptr", starts[iterations], 0, static_cast<std::int64_t>(trees));
  }
  const std::size_t parallel =
      count_of(member(model, "gbtree_model_param"), "num_parallel_tree", core::kMaxTrees);
  return std::min(trees, iterations * info.margins * std::max<std::size_t>(parallel, 1));
}

std::vector<std::string> feature_names_in(const Json& learner) {
  std::vector<std::string> names;
  if (!learner.contains("feature_names")) return names;
  for (const Json& name : array_of(learner, "feature_names")) {
    if (!name.is_string()) refuse("feature_names has a value that is not a string");
    names.push_back(name.get<std::string>());
  }
  return names;
}

std::vector<Category> names_in(const Json& column) {
  std::string bytes;
  for (const std::int64_t byte : list_of(column, "values")) bytes += static_cast<char>(byte);
  const auto bounds = list_of(column, "offsets");
  std::vector<Category> names;
  for (std::size_t i = 1; i < bounds.size(); ++i) {
    const auto begin = bounded("a category's offset", bounds[i - 1], 0, std::ssize(bytes));
    const auto end = bounded("a category's offset", bounds[i], begin, std::ssize(bytes));
    names.emplace_back(bytes.substr(begin, end - begin));
  }
  return names;
}

/// From version 3.1, each feature has a list of numbers, or of bytes with the bounds of its names.
void read_frame_categories(const Json& model, const Version& version, ModelInfo& info) {
  constexpr std::int64_t kFirstType = 9;
  constexpr std::array kTypes{"int8",  "uint8",  "int16", "uint16",
                              "int32", "uint32", "int64", "uint64"};
  if (!model.contains("cats")) return;
  std::vector<std::vector<Category>> lists;
  std::vector<std::string> types;
  for (const Json& column : array_of(model["cats"], "enc")) {
    const auto values = list_of(column, "values");
    if (!column.contains("offsets")) {
      const std::int64_t type = number_of<std::int64_t>(member(column, "type"), "type");
      types.emplace_back(
          kTypes.at(bounded("a category's type", type, kFirstType, 16) - kFirstType));
      lists.emplace_back(values.begin(), values.end());
      continue;
    }
    // Earlier ones cut UTF-8 at counts of characters, which loses the names.
    if (version < Version{3, 4} &&
        std::ranges::any_of(values, [](auto byte) { return byte < 0 || byte > 127; }))
      return;
    std::vector<Category> names = names_in(column);
    types.emplace_back(names.empty() ? "" : "str");
    if (!names.empty()) lists.push_back(std::move(names));
  }
  info.categories = std::move(lists);
  info.category_types = std::move(types);
}

const Json& learner_in(const Json& document) {
  if (document.is_array()) {
    refuse("it is a list, as from XGBoost's dump_model(), with no objective; use save_model()");
  }
  if (document.contains("tree_info")) {
    refuse("it is from LightGBM's dump_model(); use save_model(), which writes text");
  }
  if (!document.contains("learner")) refuse("it is JSON, but not from XGBoost's save_model()");
  return document["learner"];
}

}  // namespace
}  // namespace xgboost

std::vector<std::vector<Category>> categories_in_json(std::string_view text) {
  const auto lists = nlohmann::json::parse(text, nullptr, false);
  if (!lists.is_array()) return {};
  std::vector<std::vector<Category>> columns;
  for (const nlohmann::json& list : lists) {
    std::vector<Category>& column = columns.emplace_back();
    for (const nlohmann::json& value : list) {
      if (value.is_string()) {
        column.emplace_back(value.get<std::string>());
      } else if (value.is_number_float()) {
        column.emplace_back(value.get<double>());
      } else if (value.is_number() &&
                 (!value.is_number_unsigned() || value.get<std::int64_t>() >= 0)) {
        column.emplace_back(value.get<std::int64_t>());
      } else if (value.is_boolean()) {
        column.emplace_back(std::int64_t{value.get<bool>()});
      } else {
        return {};
      }
    }
  }
  return columns;
}

Model read_xgboost(std::string_view text) {
  using namespace xgboost;
  const Json document = parse(text);
  const Json& learner = learner_in(document);
  const Json& booster = member(learner, "gradient_booster");
  const std::string& kind = text_of(booster, "name");
  if (kind != "gbtree" && kind != "dart") {
    refuse("the booster {} is not supported; train with gbtree or dart", excerpt(kind));
  }
  const Json& model = member(booster.contains("gbtree") ? booster["gbtree"] : booster, "model");

  const Json& parameters = member(learner, "learner_model_param");
  ModelInfo info{.format = Format::Xgboost,
                 .features = count_of(parameters, "num_feature", core::kMaxFeatures),
                 .margins = std::max({count_of(parameters, "num_class", core::kMaxOutputs),
                                      count_of(parameters, "num_target", core::kMaxOutputs), 1U}),
                 .combine = core::Combine::SumOfFloats,
                 .rounds_features_to_float = true,
                 .feature_names = feature_names_in(learner)};
  const Version version = document.contains("version") ? list_of(document, "version") : Version();
  read_frame_categories(model, version, info);
  read_objective(learner, version, info);
  read_base_scores(parameters, info);

  const Json& trees = array_of(model, "trees");
  const auto outputs = list_of(model, "tree_info", trees.size());
  std::vector<float> weights(trees.size(), 1);
  if (kind == "dart" || booster.contains("weight_drop")) {
    weights = list_of<float>(booster, "weight_drop", trees.size());
  } else if (model.contains("weight_drop")) {
    weights = list_of<float>(model, "weight_drop", trees.size());
  }
  Packer packer;
  for (std::size_t i = 0, count = trees_in_use(learner, model, info); i < count; ++i) {
    within("tree", static_cast<std::int64_t>(i),
           [&] { packer.add(read_tree(trees[i], outputs[i], weights[i])); });
  }
  return std::move(packer).finish(std::move(info));
}

}  // namespace caper::forest::detail
