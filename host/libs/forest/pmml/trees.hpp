// A PMML TreeModel, whose nodes have any number of children, as the AFU's binary tests.
#pragma once

#include <set>

#include "host/libs/forest/pmml/fields.hpp"

namespace caper::forest::detail::pmml {

/// A tree's share of a model's margins.
struct Term {
  enum class Leaves : std::uint8_t { Scores, Probabilities, Votes };

  Element tree;
  Scope* scope;
  Leaves leaves;
  double weight = 1;
  std::int64_t margin = 0;  ///< For scores. The others add to their classes' margins.
};

/// The categories of the target.
struct Classes {
  [[nodiscard]] std::int64_t index_of(std::string_view label) const;

  mutable Input field;
  std::map<double, std::int64_t> indices;
};

/// Where the tree gives no prediction, its leaf is NaN. A feature whose missing values would need
/// a node of their own to get there is added to `required` instead.
void add_tree(const Term& term, const Classes& classes, std::set<std::uint32_t>& required,
              Packer& packer);

}  // namespace caper::forest::detail::pmml
