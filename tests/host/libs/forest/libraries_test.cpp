// Each fixture against the predictions of its library; make_fixtures.py says how they are written.
#include <cmath>

#include "tests/host/libs/forest/support.hpp"

namespace caper::forest::test {
namespace {

/// Of a difference, over one plus the size of the value.
struct Tolerance {
  double scores;
  double margins;
};

double largest_difference(std::span<const double> found, std::span<const double> wanted) {
  double largest = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (found[i] == wanted[i] || (std::isnan(found[i]) && std::isnan(wanted[i]))) continue;
    const double difference = std::abs(found[i] - wanted[i]) / (1 + std::abs(wanted[i]));
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

struct Predictions {
  /// For the rows that the model takes.
  Predictions(const std::filesystem::path& path, const Model& model) {
    std::ifstream file(path);
    std::string line;
    std::getline(file, line);
    std::istringstream header(line);
    std::ptrdiff_t outputs = 0;
    header >> outputs >> raw_outputs;
    for (std::string label; header >> label;) labels.push_back(label);
    for (std::span all(fixture_rows()); std::getline(file, line);
         all = all.subspan(kFixtureFeatures)) {
      const auto values = all.first(kFixtureFeatures);
      const auto is_missing = [](double value) { return std::isnan(value); };
      if (!model.takes_missing_values() && std::ranges::any_of(values, is_missing)) continue;
      rows.insert(rows.end(), values.begin(), values.end());
      const std::vector<double> row = numbers_of(line);
      classes.push_back(static_cast<std::int64_t>(row.front()));
      scores.insert(scores.end(), row.begin() + 1, row.begin() + 1 + outputs);
      margins.insert(margins.end(), row.begin() + 1 + outputs, row.end());
    }
  }

  std::int64_t raw_outputs = 0;
  std::vector<std::string> labels;
  std::vector<std::int64_t> classes;
  std::vector<double> rows, scores, margins;
};

std::vector<std::string> labels_of(const Model& model) {
  if (!model.class_names().empty()) return model.class_names();
  std::vector<std::string> labels;
  for (const std::int64_t label : model.classes()) labels.push_back(std::to_string(label));
  return labels;
}

void compare(const Model& model, const Predictions& wanted, Speed speed, Tolerance& largest) {
  const Rows rows = Rows::of(wanted.rows, kFixtureFeatures);
  EXPECT_GE(rows.count, 10);
  EXPECT_EQ(model.features(), kFixtureFeatures);
  EXPECT_EQ(labels_of(model), wanted.labels);
  Scorer scorer(model, {.card = {.speed = speed}});
  std::vector<std::int64_t> classes(model.is_classifier() ? wanted.classes.size() : 0);
  const std::vector<double> scores = scores_of(scorer, rows, {.classes = classes});
  ASSERT_EQ(scores.size(), wanted.scores.size());
  largest.scores = largest_difference(scores, wanted.scores);
  if (model.is_classifier()) {
    EXPECT_EQ(classes, wanted.classes);
  }
  if (wanted.raw_outputs == 0) return;
  const std::vector<double> margins = scores_of(scorer, rows, {.raw = true});
  ASSERT_EQ(margins.size(), wanted.margins.size());
  largest.margins = largest_difference(margins, wanted.margins);
}

void compare_all(const std::string& library, const Tolerance& tolerance, int least = 20) {
  int models = 0;
  Tolerance overall{};
  for (const auto& entry : std::filesystem::directory_iterator(fixture(library + "/expected"))) {
    const std::string name = library + "/" + entry.path().stem().string();
    SCOPED_TRACE(name);
    ++models;
    const Model model = Model::load(fixture(name));
    const Predictions wanted(entry.path(), model);
    for (const Speed speed : {Speed::Fast, Speed::Timed}) {
      Tolerance largest{};
      EXPECT_NO_THROW(compare(model, wanted, speed, largest));
      EXPECT_LE(largest.scores, tolerance.scores);
      EXPECT_LE(largest.margins, tolerance.margins);
      overall = {std::max(overall.scores, largest.scores),
                 std::max(overall.margins, largest.margins)};
    }
  }
  EXPECT_GE(models, least);
  std::printf("%d models differ by at most %.2g in scores and %.2g in margins\n", models,
              overall.scores, overall.margins);
}

// XGBoost and ONNX Runtime work in floats, whose step is 1.2e-7, and the latter in any order.
TEST(Libraries, XgboostAgrees) { compare_all("xgboost", {.scores = 1e-6, .margins = 1e-6}); }
TEST(Libraries, LightgbmAgrees) { compare_all("lightgbm", {.scores = 1e-14, .margins = 0}); }
TEST(Libraries, OnnxRuntimeAgrees) { compare_all("onnx", {.scores = 1e-5, .margins = 0}); }

TEST(Pmml, AgreesWithTheLibrariesThatItCameFrom) {
  compare_all("pmml", {.scores = 1e-6, .margins = 0}, 7);
}

TEST(Libraries, QuantilesAreSortedOnlyFromXgboost34) {
  std::string json = contents(fixture("xgboost/crossing.json"));
  const Rows rows = Rows::of(fixture_rows(), kFixtureFeatures);
  Scorer scorer(load_bytes(json));
  const std::vector<double> margins = scores_of(scorer, rows, {.raw = true});
  EXPECT_NE(scores_of(scorer, rows), margins);
  json.replace(json.find("\"version\":[3,4"), 14, "\"version\":[3,3");
  EXPECT_EQ(fixture_scores(load_bytes(json)), margins);
}

TEST(Libraries, MissingValuesAreRefusedWhereSkl2onnxHasLostTheirWays) {
  for (const char* name : {"onnx/tree.onnx", "onnx/extra-targets.onnx", "onnx/boosted.onnx"}) {
    EXPECT_THAT([&] { fixture_scores(Model::load(fixture(name))); },
                testing::ThrowsMessage<std::invalid_argument>(
                    testing::HasSubstr("row 0 has a missing value for feature 0")));
  }
  for (const char* name : {"onnx/missing.onnx", "onnx/xgboost-binary.onnx", "onnx/sum.onnx"})
    EXPECT_TRUE(Model::load(fixture(name)).takes_missing_values()) << name;
}

}  // namespace
}  // namespace caper::forest::test
