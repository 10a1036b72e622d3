// A random forest as an ONNX node, with a plain walk that says what it should score.
#pragma once

#include <onnx/onnx_pb.h>

#include <cmath>
#include <random>

#include "host/libs/forest/from_onnx.hpp"

namespace caper::forest::test {

class RandomForest {
 public:
  static constexpr std::size_t kFeatures = 7, kTargets = 3;

  RandomForest(unsigned seed, std::size_t trees, std::size_t splits) : random_(seed) {
    trees_.resize(trees);
    for (std::vector<Node>& tree : trees_) {
      tree.resize(1);
      for (std::size_t left = splits; left > 0;) {
        const std::size_t at = random_() % tree.size();
        if (tree[at].yes != 0) continue;
        tree[at] = {random_() % kFeatures,
                    random_() % kModes.size(),
                    value(),
                    random_() % 2 == 0,
                    tree.size(),
                    tree.size() + 1};
        tree.resize(tree.size() + 2);
        --left;
      }
      for (Node& node : tree) {
        for (float& weight : node.weights) weight = static_cast<float>(random_() % 9) / 4 - 1;
      }
    }
  }

  /// Few enough to meet thresholds exactly.
  float value() {
    constexpr std::array kOdd{NAN, INFINITY, -INFINITY, -0.0F, 1e-45F, -1e-45F};
    const std::size_t choice = random_() % 30;
    return choice < kOdd.size() ? kOdd[choice] : static_cast<float>(choice) / 2 - 9;
  }

  std::vector<float> rows(std::size_t count) {
    std::vector<float> values(count * kFeatures);
    for (float& entry : values) entry = value();
    return values;
  }

  [[nodiscard]] std::vector<double> walk(std::span<const float> values) const {
    std::vector<double> scores(values.size() / kFeatures * kTargets);
    for (std::size_t row = 0; row < values.size() / kFeatures; ++row) {
      for (const std::vector<Node>& tree : trees_) {
        const Node* node = tree.data();
        while (node->yes != 0) {
          node = &tree[node->holds(values[row * kFeatures + node->feature]) ? node->yes : node->no];
        }
        for (std::size_t i = 0; i < kTargets; ++i) scores[row * kTargets + i] += node->weights[i];
      }
    }
    return scores;
  }

  [[nodiscard]] ::onnx::NodeProto onnx_node() const {
    std::map<std::string, ::onnx::AttributeProto> lists;
    const auto add = [&](const char* name, std::size_t number) {
      lists[name].add_ints(static_cast<std::int64_t>(number));
    };
    for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
      for (std::size_t id = 0; id < trees_[tree].size(); ++id) {
        const Node& node = trees_[tree][id];
        add("nodes_treeids", tree);
        add("nodes_nodeids", id);
        add("nodes_featureids", node.feature);
        add("nodes_truenodeids", node.yes);
        add("nodes_falsenodeids", node.no);
        add("nodes_missing_value_tracks_true", node.missing_holds ? 1 : 0);
        lists["nodes_values"].add_floats(node.threshold);
        lists["nodes_modes"].add_strings(node.yes == 0 ? "LEAF" : kModes[node.mode]);
        for (std::size_t target = 0; node.yes == 0 && target < kTargets; ++target) {
          add("target_treeids", tree);
          add("target_nodeids", id);
          add("target_ids", target);
          lists["target_weights"].add_floats(node.weights[target]);
        }
      }
    }
    lists["n_targets"].set_i(kTargets);
    ::onnx::NodeProto result;
    result.set_op_type("TreeEnsembleRegressor");
    for (auto& [name, list] : lists) (*result.add_attribute() = std::move(list)).set_name(name);
    return result;
  }

  [[nodiscard]] Model model() const { return model_from(onnx_node()); }

 private:
  static constexpr std::array kModes{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                     "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};

  struct Node {
    [[nodiscard]] bool holds(float x) const {
      const std::array outcomes{(x <= threshold), (x < threshold),  (x >= threshold),
                                (x > threshold),  (x == threshold), (x != threshold)};
      return outcomes[mode] || (missing_holds && std::isnan(x));
    }

    std::size_t feature = 0, mode = 0;
    float threshold = 0;
    bool missing_holds = false;
    std::size_t yes = 0, no = 0;
    std::array<float, kTargets> weights{};
  };

  std::mt19937 random_;
  std::vector<std::vector<Node>> trees_;
};

}  // namespace caper::forest::test
