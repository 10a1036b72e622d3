// The text of LightGBM's save_model().
#include <algorithm>
#include <map>

#include "host/libs/forest/numbers.hpp"
#include "host/libs/forest/packer.hpp"
#include "host/libs/forest/readers.hpp"

namespace caper::forest::detail {
namespace lightgbm {
namespace {

/// LightGBM takes values that are no larger than this for zero.
constexpr double kZero = 1e-35F;
constexpr std::string_view kLastLine = "end of trees";

/// The header or a tree: lines of key=value.
class Section {
 public:
  /// Takes lines from `text`, up to and with the one that ends the section.
  explicit Section(std::string_view& text) {
    constexpr std::size_t kMaxKeys = 1000;
    for (std::string_view line; !(line = take_word(text, "\r\n")).empty();) {
      line = line.substr(0, line.find_last_not_of(" \t") + 1);
      line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
      is_last_ = line == kLastLine;
      if (is_last_ || line.starts_with("Tree=")) return;
      if (line.empty()) continue;
      const std::string_view key = line.substr(0, line.find('='));
      if (!values_.emplace(key, line.substr(std::min(line.size(), key.size() + 1))).second) {
        refuse("{} is given twice", excerpt(key));
      }
      if (values_.size() > kMaxKeys) refuse("it has more than {} keys", kMaxKeys);
    }
    refuse("the file is cut short: it has no line '{}'", kLastLine);
  }

  [[nodiscard]] bool is_last() const { return is_last_; }
  [[nodiscard]] bool has(std::string_view key) const { return values_.contains(key); }

  [[nodiscard]] std::string_view text(std::string_view key) const {
    const auto found = values_.find(key);
    if (found == values_.end()) refuse("{} is missing", key);
    return found->second;
  }

  [[nodiscard]] std::uint32_t count(std::string_view key, std::int64_t least,
                                    std::int64_t most) const {
    return bounded(key, number_in<std::int64_t>(key, text(key)), least, most);
  }

  template <typename Number>
  [[nodiscard]] std::vector<Number> list(std::string_view key, std::size_t length) const {
    if (length == 0) return {};
    std::vector<Number> values = numbers_in<Number>(key, text(key));
    require_length(key, values.size(), length);
    return values;
  }

 private:
  std::map<std::string_view, std::string_view> values_;
  bool is_last_ = false;
};

class CategorySets {
 public:
  CategorySets(const Section& tree, std::size_t splits) {
    const std::uint32_t sets = tree.count("num_cat", 0, static_cast<std::int64_t>(splits));
    if (sets == 0) return;
    bounds_ = tree.list<std::uint32_t>("cat_boundaries", sets + 1);
    if (!std::ranges::is_sorted(bounds_)) refuse("cat_boundaries is not in order");
    words_ = tree.list<std::uint32_t>("cat_threshold", bounds_.back());
    is_taken_.resize(sets);
  }

  std::vector<std::uint32_t> take(double number) {
    constexpr std::uint32_t kMaxWords = 1U << 19;
    const bool exists = number >= 0 && number < static_cast<double>(is_taken_.size());
    if (!exists) refuse("a split uses category set {}, which does not exist", number);
    const auto set = static_cast<std::size_t>(number);
    if (is_taken_[set]) refuse("two splits use category set {}", set);
    is_taken_[set] = true;
    const std::uint32_t words = bounds_[set + 1] - bounds_[set];
    if (words > kMaxWords) refuse("a category's code is above {}", 32 * kMaxWords - 1);
    std::vector<std::uint32_t> codes;
    for (std::uint32_t word = 0; word < words; ++word) {
      for (std::uint32_t bits = words_[bounds_[set] + word]; bits != 0; bits &= bits - 1) {
        codes.push_back(32 * word + static_cast<std::uint32_t>(std::countr_zero(bits)));
      }
    }
    return codes;
  }

 private:
  std::vector<std::uint32_t> bounds_;
  std::vector<std::uint32_t> words_;
  std::vector<bool> is_taken_;
};

void set_numerical(TreeBuilder& builder, std::int64_t number, Branch branch, double threshold,
                   std::uint32_t decision_type) {
  enum Missing : std::uint8_t { kNone, kZeroOrNan, kNan };
  const std::uint32_t missing = bounded("a missing type", decision_type >> 2, kNone, kNan);
  const bool default_is_left = (decision_type & 2) != 0;
  if (missing == kZeroOrNan) {
    const std::int64_t nonzero = builder.add();
    const std::int64_t by_default = default_is_left ? branch.inside : branch.outside;
    builder.set_interval(number, {branch.feature, by_default, nonzero, true}, {-kZero, kZero});
    number = nonzero;
  }
  branch.missing_is_inside = missing == kNone ? threshold >= 0 : default_is_left;
  Interval left = Interval::at_most(threshold);
  if (std::abs(threshold) <= kZero) {
    left = threshold < 0 ? Interval::below(-kZero) : Interval::at_most(kZero);
  }
  builder.set_interval(number, branch, left);
}

TreeBuilder read_tree(const Section& tree, std::int64_t output) {
  if (tree.has("is_linear") && tree.text("is_linear") != "0") {
    refuse("linear trees are not supported; train without linear_tree");
  }
  const std::uint32_t leaves = tree.count("num_leaves", 1, kMaxNodes / 2), splits = leaves - 1;
  const auto values = tree.list<double>("leaf_value", leaves);
  const auto features = tree.list<std::int64_t>("split_feature", splits);
  const auto thresholds = tree.list<double>("threshold", splits);
  const auto types = tree.list<std::uint32_t>("decision_type", splits);
  const auto lefts = tree.list<std::int64_t>("left_child", splits);
  const auto rights = tree.list<std::int64_t>("right_child", splits);
  CategorySets sets(tree, splits);

  // A leaf is known by its number's complement. Here the leaves follow the splits.
  const auto child = [&](std::int64_t number) {
    bounded("a child's number", number, -std::int64_t{leaves}, std::int64_t{splits} - 1);
    return number < 0 ? splits + ~number : number;
  };
  TreeBuilder builder(splits + leaves);
  for (std::uint32_t i = 0; i < splits; ++i) {
    const Branch branch{features[i], child(lefts[i]), child(rights[i]), false};
    if ((types[i] & 1) != 0) {
      builder.set_categories(i, branch, sets.take(thresholds[i]), true);
    } else {
      set_numerical(builder, i, branch, thresholds[i], types[i]);
    }
  }
  for (std::uint32_t i = 0; i < leaves; ++i) {
    builder.set_leaf(splits + i, std::array{LeafValue{output, values[i]}});
  }
  return builder;
}

void read_objective(std::string_view words, ModelInfo& info) {
  using enum Function;
  static const std::map<std::string_view, Function> kFunctions{{"", Identity},
                                                               {"custom", Identity},
                                                               {"regression", Identity},
                                                               {"regression_l1", Identity},
                                                               {"huber", Identity},
                                                               {"fair", Identity},
                                                               {"quantile", Identity},
                                                               {"mape", Identity},
                                                               {"lambdarank", Identity},
                                                               {"rank_xendcg", Identity},
                                                               {"poisson", Exp},
                                                               {"gamma", Exp},
                                                               {"tweedie", Exp},
                                                               {"binary", Sigmoid},
                                                               {"multiclass", Softmax},
                                                               {"multiclassova", Sigmoid},
                                                               {"cross_entropy", Sigmoid},
                                                               {"xentropy", Sigmoid},
                                                               {"cross_entropy_lambda", Softplus},
                                                               {"xentlambda", Softplus}};
  const std::string_view name = take_word(words);
  const auto found = kFunctions.find(name);
  if (found == kFunctions.end()) refuse("the objective {} is not supported", excerpt(name));
  LinkFunction& link = info.link;
  link.function = found->second;
  for (std::string_view word; !(word = take_word(words)).empty();) {
    constexpr std::string_view kSlope = "sigmoid:";
    if (word == "sqrt" && link.function == Identity) link.function = SignedSquare;
    if (word.starts_with(kSlope))
      link.slope = number_in<double>(kSlope, word.substr(kSlope.size()));
  }
  if (name == "binary") {
    bounded("a binary model's num_tree_per_iteration", info.margins, 1, 1);
    link.first_class = FirstClass::Complement;
  }
  if (name == "binary" || name.starts_with("multiclass")) info.make_classifier();
}

std::vector<std::string> feature_names_in(const Section& header) {
  std::vector<std::string> names;
  std::string_view words = header.has("feature_names") ? header.text("feature_names") : "";
  for (std::string_view name; !(name = take_word(words)).empty();) {
    if (names.size() == core::kMaxFeatures) refuse("it has too many feature_names");
    names.emplace_back(name);
  }
  return names;
}

/// The Python package adds them as a line of JSON. Codes can be scored without it.
std::vector<std::vector<Category>> frame_categories_in(std::string_view after_trees) {
  constexpr std::string_view kKey = "pandas_categorical:";
  constexpr std::size_t kMaxBytes = std::size_t{1} << 26;
  const std::size_t at = after_trees.find(kKey);
  if (at == std::string_view::npos) return {};
  after_trees = after_trees.substr(at + kKey.size(), kMaxBytes);
  return categories_in_json(take_word(after_trees, "\r\n"));
}

}  // namespace
}  // namespace lightgbm

Model read_lightgbm(std::string_view text) {
  const lightgbm::Section header(text);
  ModelInfo info{.format = Format::Lightgbm,
                 .features = header.count("max_feature_idx", 0, core::kMaxFeatures - 1) + 1,
                 .margins = header.count("num_tree_per_iteration", 1, core::kMaxOutputs)};
  lightgbm::read_objective(header.has("objective") ? header.text("objective") : "", info);

  Packer packer;
  for (bool is_last = header.is_last(); !is_last;) {
    const auto number = static_cast<std::int64_t>(packer.trees());
    within("tree", number, [&] {
      const lightgbm::Section tree(text);
      packer.add(lightgbm::read_tree(tree, number % info.margins));
      is_last = tree.is_last();
    });
  }
  if (header.has("tree_sizes")) {
    const auto listed = numbers_in<std::uint64_t>("tree_sizes", header.text("tree_sizes")).size();
    if (listed != packer.trees()) refuse("it has {} of its {} trees", packer.trees(), listed);
  }
  if (packer.trees() % info.margins != 0) refuse("its last iteration lacks some trees");
  // LightGBM's raw scores are sums even so.
  if (const std::size_t iterations = packer.trees() / info.margins;
      header.has("average_output") && iterations != 0) {
    info.link.slope /= static_cast<double>(iterations);
  }
  info.feature_names = lightgbm::feature_names_in(header);
  info.categories = lightgbm::frame_categories_in(text);
  return std::move(packer).finish(std::move(info));
}

}  // namespace caper::forest::detail
