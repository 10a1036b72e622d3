// Scores forests and boosted trees on the forest AFU; docs/libraries/forest.md is the manual.
// Link caper::forest.
#pragma once

#include <caper/card.hpp>
#include <filesystem>
#include <span>
#include <variant>

namespace caper::forest {

namespace detail {
struct PackedModel;
class Packer;
}  // namespace detail

/// A model is malformed, too large or not supported. The context is its file's or its node's name.
struct ModelError : Error {
  using Error::Error;
};

using Category = std::variant<std::int64_t, double, std::string>;

enum class Format : std::uint8_t { Xgboost, Lightgbm, Onnx, Pmml };

/// It is immutable, so any thread may use it. Copies share it.
class Model {
 public:
  /// Reads XGBoost's JSON, LightGBM's text, ONNX-ML or PMML, which it tells apart by their
  /// content. Throws ModelError.
  static Model load(const std::filesystem::path& path);

  Model(const Model&) = default;
  Model& operator=(const Model&) = default;
  ~Model() = default;

  [[nodiscard]] Format format() const;
  [[nodiscard]] std::int64_t features() const;
  /// Whether the model leaves its width open, so that features() is only the least that rows need.
  [[nodiscard]] bool takes_wider_rows() const;
  /// False if the file doesn't say which branch they take, as for a random forest from skl2onnx.
  [[nodiscard]] bool takes_missing_values() const;
  /// Empty if the file has none. LightGBM has put `_` for each space.
  [[nodiscard]] const std::vector<std::string>& feature_names() const;
  /// A list for each categorical column of the data frame that it was trained on, in their order. A
  /// category's code is its place in the list. There are no lists unless the file has them all.
  [[nodiscard]] const std::vector<std::vector<Category>>& categories() const;
  /// Where XGBoost has those lists, each feature's type of category: "str", an integer's name in
  /// NumPy, or "" if it is not categorical. PMML has them too, with lists only for its fields of
  /// strings. Otherwise it is empty.
  [[nodiscard]] const std::vector<std::string>& category_types() const;
  /// Scores in a row. A classifier has one for each class, so two if it is binary.
  [[nodiscard]] std::int64_t outputs() const;
  /// Margins in a row. A binary classifier mostly has one.
  [[nodiscard]] std::int64_t raw_outputs() const;
  [[nodiscard]] std::int64_t trees() const;
  /// Splits and leaves.
  [[nodiscard]] std::int64_t nodes() const;

  [[nodiscard]] bool is_classifier() const;
  /// Whether each output is for a label of its own, which applies if its score is above 0.5.
  [[nodiscard]] bool is_multilabel() const;
  /// A classifier's labels: 0 to outputs() - 1 if the file has none, or has names.
  [[nodiscard]] const std::vector<std::int64_t>& classes() const;
  /// Empty unless the labels are strings.
  [[nodiscard]] const std::vector<std::string>& class_names() const;

 private:
  friend class Scorer;
  friend class detail::Packer;
  explicit Model(std::shared_ptr<const detail::PackedModel> packed) : packed_(std::move(packed)) {}

  std::shared_ptr<const detail::PackedModel> packed_;
};

/// A table of floats or doubles that stays yours. NaN is a missing value, and a category is given
/// by its code.
struct Rows {
  /// Rows of `features` values, one after another. Throws std::invalid_argument if any are left.
  static Rows of(std::span<const float> values, std::int64_t features);
  static Rows of(std::span<const double> values, std::int64_t features);

  const void* data = nullptr;  ///< The first row's first feature.
  bool is_double = false;
  std::int64_t count = 0;
  std::int64_t features = 0;
  std::int64_t row_stride = 0;  ///< Both strides are in elements, and may be negative.
  std::int64_t feature_stride = 1;
};

struct Options {
  std::string afu = "forest";
  CardOptions card{.speed = Speed::Fast};
  /// How many rows the AFU walks at once, from 1 to 256. It changes the cycles, but no score.
  unsigned rows_in_flight = 64;
  /// The card's memory for nodes, which it empties when that is full. This too changes no score.
  std::uint32_t node_store_kib = 16 * 1024;
};

/// Modelled, from the start of the job to its last score.
struct Report {
  std::uint64_t cycles = 0;
  double seconds = 0;
  std::uint64_t nodes_visited = 0;
};

struct ScoreOptions {
  /// Gives the margins from before the link function, Model::raw_outputs() to a row.
  bool raw = false;
  /// If given, it gets each row's predicted class, as an index into Model::classes().
  std::span<std::int64_t> classes{};
  /// Called about every 50 ms of waiting. If it throws, the job is cancelled, and the exception
  /// passes on once the AFU has stopped. The Scorer still works then.
  std::function<void()> poll{};
};

/// A card with a model. Any number of threads may score at once; they take turns.
class Scorer {
 public:
  /// Throws OpenError.
  explicit Scorer(const Model& model, const Options& options = {});
  Scorer(Scorer&& other) noexcept;
  Scorer& operator=(Scorer&& other) noexcept;
  ~Scorer();

  [[nodiscard]] const Model& model() const;

  /// Blocks, and fills `scores` with Model::outputs() values for each row: for a classifier, as
  /// predict_proba does. Throws std::invalid_argument for a wrong number of features or size of a
  /// span, or a missing value or category that the model can't take, and JobError if the program
  /// can't read the rows or write the scores.
  Report score(const Rows& rows, std::span<double> scores, const ScoreOptions& options = {});

  /// For all jobs so far.
  [[nodiscard]] Statistics statistics() const;

 private:
  struct Parts;
  [[nodiscard]] Parts& parts() const;

  std::unique_ptr<Parts> parts_;
};

}  // namespace caper::forest
