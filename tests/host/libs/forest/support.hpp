#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <caper/forest.hpp>
#include <fstream>
#include <sstream>

namespace caper::forest::test {

/// The variable is for larger models from the same script, as docs/results/forest.md describes.
inline std::filesystem::path fixture(const std::string& name) {
  const char* other = std::getenv("CAPER_FOREST_FIXTURES");
  return std::filesystem::path(other != nullptr ? other : FIXTURES) / name;
}

inline std::string contents(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline std::vector<double> numbers_of(const std::string& text) {
  std::istringstream words(text);
  std::vector<double> numbers;
  for (std::string word; words >> word;) numbers.push_back(std::strtod(word.c_str(), nullptr));
  return numbers;
}

inline constexpr std::int64_t kFixtureFeatures = 5;

inline const std::vector<double>& fixture_rows() {
  static const std::vector<double> rows = numbers_of(contents(fixture("rows.txt")));
  return rows;
}

inline Model load_bytes(const std::string& bytes) {
  struct Scratch {
    ~Scratch() { std::filesystem::remove(path); }
    std::string path = testing::TempDir() + "caper-forest-" + std::to_string(getpid());
  } const scratch;
  std::ofstream(scratch.path, std::ios::binary) << bytes;
  return Model::load(scratch.path);
}

inline std::vector<double> scores_of(Scorer& scorer, const Rows& rows,
                                     const ScoreOptions& options = {}) {
  const Model& model = scorer.model();
  const std::int64_t width = options.raw ? model.raw_outputs() : model.outputs();
  std::vector<double> scores(static_cast<std::size_t>(rows.count * width));
  scorer.score(rows, scores, options);
  return scores;
}

inline std::vector<double> fixture_scores(const Model& model) {
  Scorer scorer(model);
  return scores_of(scorer, Rows::of(fixture_rows(), kFixtureFeatures));
}

}  // namespace caper::forest::test
