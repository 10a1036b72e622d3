// Scores rows of numbers with a model from XGBoost, LightGBM or ONNX-ML, on the forest AFU.
//
//   ./score_trees                        a small model of its own, whose scores it checks
//   ./score_trees model.json < rows.txt  numbers between white space; nan for a missing one
#include <unistd.h>

#include <caper/forest.hpp>
#include <cmath>
#include <cstdio>
#include <fstream>

// A rent from a flat's area and its district, as LightGBM saves it. Districts 1 and 3 cost more.
constexpr const char* kRentModel = R"(tree
num_tree_per_iteration=1
max_feature_idx=1
objective=regression

Tree=0
num_leaves=3
num_cat=1
split_feature=0 1
threshold=50 0
decision_type=10 1
left_child=-1 -2
right_child=1 -3
leaf_value=600 1400 900
cat_boundaries=0 1
cat_threshold=10

end of trees
)";

static int check_rents() {
  using namespace caper::forest;
  const auto path = std::filesystem::temp_directory_path() / ("rent-" + std::to_string(getpid()));
  std::ofstream(path) << kRentModel;
  const Model model = Model::load(path);
  std::filesystem::remove(path);

  const std::vector<float> flats{35, 1, 80, 3, 80, 2, NAN, 3};
  std::vector<double> rents(4);
  const Report report = Scorer(model).score(Rows::of(flats, 2), rents);
  const bool right = rents == std::vector<double>{600, 1400, 900, 600};
  std::printf("the AFU took a modelled %.1f us: %s\n", report.seconds * 1e6,
              right ? "correct" : "WRONG");
  return right ? 0 : 1;
}

static int score_input(const char* path) {
  using namespace caper::forest;
  Scorer scorer(Model::load(path));
  std::vector<double> values;
  for (double value = 0; std::scanf("%lf", &value) == 1;) values.push_back(value);
  if (std::feof(stdin) == 0) throw std::invalid_argument("the input has more than numbers in it");

  const Rows rows = Rows::of(values, scorer.model().features());
  const auto outputs = static_cast<std::size_t>(scorer.model().outputs());
  std::vector<double> scores(static_cast<std::size_t>(rows.count) * outputs);
  scorer.score(rows, scores);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    std::printf("%.17g%c", scores[i], (i + 1) % outputs == 0 ? '\n' : ' ');
  }
  return 0;
}

int main(int argc, char** argv) try {
  return argc > 1 ? score_input(argv[1]) : check_rents();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
