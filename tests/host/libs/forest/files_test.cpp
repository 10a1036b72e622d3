// Files that are damaged, unusual, or of a kind that is not supported.
#include <fmt/format.h>

#include <random>

#include "tests/host/libs/forest/support.hpp"

namespace caper::forest::test {
namespace {

using testing::HasSubstr;

std::string refusal_of(const std::string& bytes) try {
  load_bytes(bytes);
  return "no refusal";
} catch (const ModelError& error) {
  return error.cause();
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  EXPECT_THAT(text, HasSubstr(from));
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// As version 1 wrote it: with a plain base score, and truth values.
constexpr const char* kOldStump = R"({"learner": {"gradient_booster": {"name": "gbtree", "model": {
  "tree_info": [0], "trees": [{"tree_param": {"num_nodes": "3", "size_leaf_vector": "0"},
    "left_children": [1, -1, -1], "right_children": [2, -1, -1], "split_indices": [1, 0, 0],
    "split_conditions": [0.5, 1, 2], "default_left": [true, false, false]}]}},
  "learner_model_param": {"base_score": "5E-1", "num_class": "0", "num_feature": "2"},
  "objective": {"name": "reg:linear"}}})";

/// Each split has a leaf on its left.
std::string lightgbm_chain(int splits) {
  std::string zeros, thresholds, lefts, rights, values;
  for (int i = 0; i < splits; ++i) {
    zeros += "0 ";
    thresholds += fmt::format("{} ", i);
    lefts += fmt::format("{} ", ~i);
    rights += fmt::format("{} ", i + 1 < splits ? i + 1 : ~splits);
    values += fmt::format("{} ", i);
  }
  return fmt::format(
      "tree\nnum_tree_per_iteration=1\nmax_feature_idx=0\nTree=0\nnum_leaves={0}\nnum_cat=0\n"
      "split_feature={1}\ndecision_type={1}\nthreshold={2}\nleft_child={3}\nright_child={4}\n"
      "leaf_value={5}-1\nend of trees\n",
      splits + 1, zeros, thresholds, lefts, rights, values);
}

TEST(Files, OtherKindsAreNamed) {
  const std::pair<std::string, const char*> cases[] = {
      {contents(fixture("refused.ubj")), "UBJSON"},
      {contents(fixture("refused.pickle")), "pickle"},
      {contents(fixture("refused-gblinear.json")), "'gblinear'"},
      {contents(fixture("refused-linear.txt")), "linear trees"},
      {contents(fixture("refused-pipeline.onnx")), "'Scaler' beside its trees; run the whole"},
      {R"([{"nodeid": 0}])", "XGBoost's dump_model()"},
      {R"({"tree_info": []})", "LightGBM's dump_model()"},
      {"<?xml version", "XML is cut short"},
      {"\x1F\x8B", "compressed"},
      {"a,b\n1,2\n", "it is not XGBoost's JSON"},
      {"", "empty"},
      {"{\"learner\":" + std::string(1'000'000, '['), "nested more than 64 deep"}};
  for (const auto& [bytes, cause] : cases) EXPECT_THAT(refusal_of(bytes), HasSubstr(cause));
}

TEST(Files, AnErrorNamesTheFile) {
  for (const auto& path : {fixture("absent.json"), fixture("")}) {
    EXPECT_THAT([&] { Model::load(path); },
                testing::ThrowsMessage<ModelError>(testing::StartsWith(path.string() + ": ")));
  }
}

TEST(Files, OldXgboostLoadsAndSoDoesItsInfinity) {
  const std::vector<float> rows{0, 0.25F, 0, 0.5F, 0, NAN};
  Scorer plain(load_bytes(kOldStump));
  EXPECT_THAT(scores_of(plain, Rows::of(rows, 2)), testing::ElementsAre(1.5, 2.5, 1.5));
  EXPECT_EQ(plain.model().nodes(), 3);
  Scorer infinite(load_bytes(replaced(kOldStump, "[0.5,", "[-Infinity,")));
  EXPECT_THAT(scores_of(infinite, Rows::of(rows, 2)), testing::ElementsAre(2.5, 2.5, 1.5));
}

TEST(Files, WindowsTextGivesTheSameScores) {
  for (const char* name : {"lightgbm/rf.txt", "xgboost/softprob.json"}) {
    const std::string text = replaced(contents(fixture(name)) + "\n", "\n", "\r\n");
    EXPECT_EQ(fixture_scores(load_bytes("\xEF\xBB\xBF" + text)),
              fixture_scores(Model::load(fixture(name))));
  }
}

TEST(Files, AFramesNamesAndCategoriesAreKept) {
  const std::vector<std::vector<Category>> categories{{"Bern", "Oslo", "Rome"},
                                                      {-5, 7, std::int64_t{1} << 40}};
  const std::string json = contents(fixture("frame-xgboost.json"));
  const std::string text = contents(fixture("frame-lightgbm.txt"));
  EXPECT_THAT(load_bytes(json).feature_names(), testing::ElementsAre("town", "floor area", "zone"));
  EXPECT_THAT(load_bytes(text).feature_names(), testing::ElementsAre("town", "floor_area", "zone"));
  EXPECT_EQ(load_bytes(json).categories(), categories);
  EXPECT_EQ(load_bytes(text).categories(), categories);

  EXPECT_THAT(load_bytes(replaced(json, "[66,101,", "[-61,-87,")).categories(), testing::IsEmpty());
  EXPECT_THAT(load_bytes(text.substr(0, text.size() - 9)).categories(), testing::IsEmpty());
  EXPECT_THAT(refusal_of(replaced(json, "[0,4,8,12]", "[0,4,8,13]")), HasSubstr("offset is 13"));
}

TEST(Files, MalformedTreesAreRefused) {
  const std::string chain = lightgbm_chain(2);
  const std::array<std::string, 4> cases[] = {
      {kOldStump, "[1, -1, -1]", "[0, -1, -1]", "tree 0: its nodes form a cycle"},
      {kOldStump, "[2, -1, -1]", "[3, -1, -1]", "a child's number is 3"},
      {kOldStump, "[1, 0, 0]", "[2, 0, 0]", "uses feature 2, but there are only 2"},
      {kOldStump, "[1, 0, 0]", "[-1, 0, 0]", "a split's feature is -1"},
      {kOldStump, "[0],", "[1],", "for output 1, but there are only 1"},
      {kOldStump, "[0.5, 1, 2]", "[0.5, 1]", "split_conditions has 2 values"},
      {kOldStump, "\"3\"", "\"99999999999\"", "num_nodes is 99999999999"},
      {kOldStump, "reg:linear", "reg:novel", "the objective 'reg:novel'"},
      {chain, "right_child=1 -3", "right_child=1 0", "cycle"},
      {chain, "right_child=1 -3", "right_child=1 -4", "a child's number is -4"},
      {chain, "threshold=0 1", "threshold=0 1,5", "threshold has '1,5'"},
      {chain, "decision_type=0", "decision_type=1", "category set 0, which does not exist"},
      {chain, "num_leaves=3", "num_leaves=2000000000", "num_leaves is 2000000000"},
      {chain, "Tree=0", "tree_sizes=9 9\nTree=0", "it has 1 of its 2 trees"}};
  for (const auto& [text, from, to, cause] : cases) {
    EXPECT_THAT(refusal_of(replaced(text, from, to)), HasSubstr(cause));
  }
}

TEST(Files, DepthHasALimit) {
  Scorer deepest(load_bytes(lightgbm_chain(65'535)));
  EXPECT_THAT(scores_of(deepest, Rows::of(std::vector<float>{1e9F, 65'534, 7}, 1)),
              testing::ElementsAre(-1, 65'534, 7));
  EXPECT_THAT(refusal_of(lightgbm_chain(65'536)), HasSubstr("more than 65536 nodes deep"));
}

constexpr std::array kSamples{
    "xgboost/one-hot.json",   "xgboost/vectors.json", "lightgbm/binary.txt",    "onnx/opset5.onnx",
    "onnx/forest-names.onnx", "onnx/min.onnx",        "pmml/jpmml-xgboost.pmml"};

TEST(Files, OneThatIsCutShortIsRefused) {
  for (const char* name : kSamples) {
    const std::string bytes = contents(fixture(name));
    // What follows the trees is not needed.
    const std::size_t needed = std::min(bytes.size() - 64, bytes.find("end of trees"));
    for (std::size_t length = 4; length < needed; length += 97) {
      EXPECT_THAT(refusal_of(bytes.substr(0, length)), HasSubstr("cut short")) << name << length;
    }
  }
}

TEST(Files, RandomDamageIsRefusedOrScored) {
  std::mt19937 random(1);
  int refused = 0, scored = 0;
  for (const char* name : kSamples) {
    const std::string bytes = contents(fixture(name));
    for (int round = 0; round < 100; ++round) {
      std::string damaged = bytes;
      const auto letter = round % 2 == 0 ? random() : '0' + random() % 10;
      damaged[random() % damaged.size()] = static_cast<char>(letter);
      try {
        Scorer scorer(load_bytes(damaged));
        const std::int64_t features = std::max<std::int64_t>(scorer.model().features(), 1);
        const std::vector<float> row(static_cast<std::size_t>(features), 1);
        scores_of(scorer, {row.data(), false, 1, scorer.model().features(), features, 1});
        ++scored;
      } catch (const ModelError&) {
        ++refused;
      } catch (const std::invalid_argument& error) {
        // A damaged threshold can leave a gap between a PMML node's children.
        EXPECT_THAT(error.what(), HasSubstr("gives no prediction for row 0"));
      }
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(scored, 100);
}

}  // namespace
}  // namespace caper::forest::test
