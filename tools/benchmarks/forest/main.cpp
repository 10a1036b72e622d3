// forest_bench PYTHON FOLDER: the figures of docs/results/forest.md.
#include <fmt/format.h>

#include <caper/forest.hpp>
#include <fstream>
#include <random>

#include "tools/benchmarks/child.hpp"
#include "tools/benchmarks/table.hpp"
#include "tools/benchmarks/timing.hpp"

namespace caper::bench {
namespace {

namespace fs = std::filesystem;
using forest::Model;
using forest::Rows;
using forest::Scorer;

constexpr int kFeatures = 28;

/// Whole trees with random splits, in LightGBM's text.
Model random_model(const fs::path& path, int trees, int depth) {
  std::mt19937 random(1);
  const int splits = (1 << depth) - 1;
  std::ofstream file(path);
  file << "tree\nnum_tree_per_iteration=1\nmax_feature_idx=" << kFeatures - 1;
  const auto list = [&](const char* key, int count, auto value) {
    file << '\n' << key << '=';
    for (int i = 0; i < count; ++i) file << value(i) << ' ';
  };
  const auto child = [&](int node) { return node < splits ? node : ~(node - splits); };
  for (int tree = 0; tree < trees; ++tree) {
    file << "\nTree=" << tree << "\nnum_cat=0\nnum_leaves=" << splits + 1;
    list("split_feature", splits, [&](int) { return random() % kFeatures; });
    list("threshold", splits, [&](int) { return 30 + random() % 40; });
    list("decision_type", splits, [](int) { return 0; });
    list("left_child", splits, [&](int node) { return child(2 * node + 1); });
    list("right_child", splits, [&](int node) { return child(2 * node + 2); });
    list("leaf_value", splits + 1, [](int leaf) { return leaf; });
  }
  file << "\nend of trees\n";
  file.close();
  return Model::load(path);
}

void print_cycles(const fs::path& folder) {
  constexpr std::size_t kRows = 4096;
  const Model model = random_model(folder / "random.txt", 100, 8);
  std::mt19937 random(2);
  std::vector<float> values(kRows * kFeatures);
  for (float& value : values) value = static_cast<float>(random() % 100);
  std::vector<double> scores(kRows);

  fmt::print("Modelled cycles a row: {} rows, 100 whole trees of depth 8\n\n", kRows);
  fmt::print("| Rows in flight | First job, timed | First job, fast | Later jobs, timed |\n");
  fmt::print("|---|---|---|---|\n");
  for (const unsigned in_flight : {1U, 2U, 4U, 8U, 16U, 32U, 64U, 256U}) {
    Scorer timed(model, {.card = {.speed = Speed::Timed}, .rows_in_flight = in_flight});
    Scorer fast(model, {.rows_in_flight = in_flight});
    const auto cycles = [&](Scorer& scorer) {
      return static_cast<double>(scorer.score(Rows::of(values, kFeatures), scores).cycles) / kRows;
    };
    const double first = cycles(timed);
    fmt::print("| {} | {:.0f} | {:.0f} | {:.0f} |\n", in_flight, first, cycles(fast),
               cycles(timed));
  }
}

template <typename Value>
std::vector<Value> values_in(const fs::path& path) {
  std::vector<Value> values(fs::file_size(path) / sizeof(Value));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(values.size() * sizeof(Value)));
  return values;
}

/// Returns whether the scores agree.
bool print_speed(const std::string& name, const Child& library, const fs::path& folder) {
  constexpr int kRounds = 11;
  const auto values = values_in<float>(folder / "rows");
  const auto wanted = values_in<double>(folder / "scores");
  Scorer scorer(Model::load(folder / "model"));
  std::vector<double> scores(2 * wanted.size());
  Samples theirs, ours, ratios;
  for (int round = 0; round < kRounds; ++round) {
    const double their_seconds = std::stod(library.ask("time"));
    const double seconds = seconds_of([&] { scorer.score(Rows::of(values, kFeatures), scores); });
    theirs.add(their_seconds);
    ours.add(seconds);
    ratios.add(their_seconds / seconds);
  }
  double difference = 0;
  for (std::size_t row = 0; row < wanted.size(); ++row) {
    const double own = std::abs(scores[2 * row + 1] - wanted[row]);
    if (std::isnan(own) || own > difference) difference = own;
  }
  const double scale = 1e6 / static_cast<double>(wanted.size());
  fmt::print("| {} | {:.2f} | {:.2f} | {} | {:.1g} |\n", name, theirs.median() * scale,
             ours.median() * scale, ratios.text(), difference);
  return difference < 1e-6;
}

bool print_speeds(const std::string& python, const fs::path& folder) {
  fmt::print("\nWall-clock microseconds a row, at fast speed\n\n");
  fmt::print("| Model | Its library | Caper | Library / Caper | Largest difference |\n");
  fmt::print("|---|---|---|---|---|\n");
  Child library(std::vector<std::string>{python, LIBRARIES_SCRIPT, folder});
  bool agree = true;
  for (std::string name = library.receive(); !name.empty(); name = library.ask("next")) {
    agree &= print_speed(name, library, folder);
  }
  if (library.end() != 0) throw std::runtime_error(python + " could not run " LIBRARIES_SCRIPT);
  return agree;
}

}  // namespace
}  // namespace caper::bench

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: forest_bench PYTHON FOLDER");
  caper::bench::print_cycles(argv[2]);
  return caper::bench::print_speeds(argv[1], argv[2]) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
