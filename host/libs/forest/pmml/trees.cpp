#include "host/libs/forest/pmml/trees.hpp"

#include <cmath>

#include "host/libs/forest/checks.hpp"

namespace caper::forest::detail::pmml {
namespace {

/// The nodes that a row goes to if a predicate is true, false or unknown.
struct Ways {
  std::int64_t yes, no, unknown;
};

/// The words of an Array, which may be in quotes.
std::vector<std::string> words_of(Element array) {
  std::vector<std::string> words;
  const std::string_view text = array.child_value();
  constexpr std::string_view kSpaces = " \t\r\n";
  for (std::size_t at = 0; (at = text.find_first_not_of(kSpaces, at)) < text.size(); ++at) {
    const std::string_view ends = text[at] == '"' ? (++at, "\""sv) : kSpaces;
    std::string& word = words.emplace_back();
    for (; at < text.size() && ends.find(text[at]) == std::string_view::npos; ++at) {
      if (text.substr(at, 2) == "\\\"") ++at;
      word += text[at];
    }
  }
  return words;
}

Element predicate_of(Element node) {
  const Element predicate = node.find_child([](Element child) {
    return child.type() == pugi::node_element && child.name() != "Extension"sv;
  });
  if (!predicate) refuse("a Node has no predicate");
  return predicate;
}

bool are_opposites(Element first, Element second) {
  static const std::set<std::pair<std::string_view, std::string_view>> kPairs{
      {"greaterThan", "lessOrEqual"}, {"greaterOrEqual", "lessThan"}, {"equal", "notEqual"}};
  const std::string_view a = text_of(first, "operator"), b = text_of(second, "operator");
  return kPairs.contains(std::minmax(a, b)) &&
         text_of(first, "field") == text_of(second, "field") &&
         text_of(first, "value") == text_of(second, "value");
}

/// Each function that adds nodes gives the number of the first, so a tree is built from its leaves.
class TreeReader {
 public:
  TreeReader(const Term& term, const Classes& classes, std::set<std::uint32_t>& required)
      : term_(term),
        classes_(classes),
        required_(required),
        nodes_(nodes_of(term.tree)),
        builder_(nodes_.size()),
        none_(builder_.add()) {
    builder_.set_leaf(none_, std::array{LeafValue{0, std::nan("")}});
  }

  void add_to(Packer& packer) {
    std::size_t end = nodes_.size();
    std::vector<std::int64_t> starts(end);
    for (std::size_t number = end; number-- > 0;) {
      const auto count =
          static_cast<std::size_t>(std::ranges::distance(nodes_[number].children("Node")));
      end -= count;
      starts[number] =
          choose(static_cast<std::int64_t>(number), std::span(nodes_).subspan(end, count),
                 std::span(starts).subspan(end, count));
    }
    packer.add(builder_, std::array{test(predicate_of(nodes_[0]), {starts[0], none_, none_})});
  }

 private:
  /// Breadth first, so that a node's children are neighbours, and no recursion limits the depth.
  static std::vector<Element> nodes_of(Element tree) {
    std::vector nodes{tree.child("Node")};
    if (!nodes[0]) refuse("it has no Node");
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      for (const Element child : nodes[i].children("Node")) nodes.push_back(child);
    }
    return nodes;
  }

  std::int64_t leaf(std::int64_t number) {
    const Element node = nodes_[static_cast<std::size_t>(number)];
    if (node.child("Regression") || node.child("DecisionTree"))
      refuse("models in leaves are not supported");
    std::vector<LeafValue> values;
    double total = 0;
    if (term_.leaves == Term::Leaves::Probabilities) {
      for (const Element share : node.children("ScoreDistribution")) {
        const double amount =
            number_of(share, share.attribute("probability") ? "probability" : "recordCount");
        values.push_back({classes_.index_of(text_of(share, "value")), amount});
        total += amount;
      }
      for (LeafValue& share : values) share.value = share.value / total * term_.weight;
    }
    if (total == 0) {
      if (!node.attribute("score")) return none_;
      values = {term_.leaves == Term::Leaves::Scores
                    ? LeafValue{term_.margin, number_of(node, "score") * term_.weight}
                    : LeafValue{classes_.index_of(text_of(node, "score")), term_.weight}};
    }
    builder_.set_summed_leaf(number, std::move(values));
    return number;
  }

  /// The first of a node's children whose predicate is true.
  std::int64_t choose(std::int64_t number, std::span<const Element> children,
                      std::span<const std::int64_t> starts) {
    const std::int64_t own = leaf(number);
    if (children.empty()) {
      if (own == none_) refuse("a leaf has no score");
      return own;
    }
    std::int64_t next =
        text_of(term_.tree, "noTrueChildStrategy") == "returnLastPrediction" ? own : none_;
    std::optional<std::int64_t> unknown;
    const std::string_view strategy = text_of(term_.tree, "missingValueStrategy", "none");
    if (strategy != "none") unknown = strategy == "lastPrediction" ? own : none_;
    if (const auto id = nodes_[static_cast<std::size_t>(number)].attribute("defaultChild");
        id && strategy == "defaultChild") {
      const auto child = std::ranges::find(children, std::string_view(id.value()),
                                           [](Element one) { return text_of(one, "id"); });
      if (child == children.end())
        refuse("the defaultChild {} does not exist", excerpt(id.value()));
      unknown = starts[static_cast<std::size_t>(child - children.begin())];
    }
    if (children.size() == 2 &&
        are_opposites(predicate_of(children[0]), predicate_of(children[1]))) {
      return test(predicate_of(children[0]), {starts[0], starts[1], unknown.value_or(next)});
    }
    for (std::size_t i = children.size(); i-- > 0;) {
      next = test(predicate_of(children[i]), {starts[i], next, unknown.value_or(next)});
    }
    return next;
  }

  std::int64_t test(Element predicate, const Ways& ways, int depth = 0) {
    const std::string_view kind = predicate.name();
    if (kind == "True" || kind == "False") return kind == "True" ? ways.yes : ways.no;
    if (kind == "CompoundPredicate") return test_compound(predicate, ways, depth + 1);
    if (kind != "SimplePredicate" && kind != "SimpleSetPredicate")
      refuse("{} is not a predicate", excerpt(kind));
    const Field& field = term_.scope->find(text_of(predicate, "field"));
    if (field.input == nullptr)
      refuse("a tree that tests another model's outcome is not supported");

    const std::string_view relation =
        text_of(predicate, kind == "SimplePredicate" ? "operator" : "booleanOperator");
    const bool is_negated =
        relation == "notEqual" || relation == "isNotIn" || relation == "isMissing";
    Ways own = is_negated ? Ways{ways.no, ways.yes, ways.unknown} : ways;
    if (relation == "isMissing" || relation == "isNotMissing") {
      own.unknown = own.no;
      return split(field, {Interval::at_least(-Interval::kInfinity)}, own);
    }
    std::vector<Interval> wanted;
    if (relation == "isIn" || relation == "isNotIn") {
      for (const std::string& word : words_of(predicate.child("Array")))
        wanted.push_back(interval_for(field, "equal", word));
    } else {
      wanted.push_back(
          interval_for(field, is_negated ? "equal" : relation, text_of(predicate, "value")));
    }
    return split(field, std::move(wanted), own);
  }

  std::int64_t test_compound(Element predicate, const Ways& ways, int depth) {
    // Each level doubles the nodes.
    require_nesting(depth, 4);
    const std::string_view operation = text_of(predicate, "booleanOperator");
    if (operation != "and" && operation != "or" && operation != "surrogate")
      refuse("the operator {} is not supported", excerpt(operation));
    // The rest of the parts, for when those before were all known, and for when some were not.
    std::int64_t known = operation == "and" ? ways.yes : ways.no, unsure = ways.unknown;
    const auto leading_to = [&](std::int64_t undecided) {
      return Ways{operation == "and" ? undecided : ways.yes,
                  operation == "or" ? undecided : ways.no, unsure};
    };
    std::vector<Element> parts = parts_of(predicate);
    std::ranges::reverse(parts);
    for (const Element part : parts) {
      known = test(part, leading_to(known), depth);
      unsure = operation == "surrogate" ? known : test(part, leading_to(unsure), depth);
    }
    return known;
  }

  static Interval interval_for(const Field& field, std::string_view relation,
                               std::string_view text) {
    double value = field.input->code_of(text);
    // The file's value has the field's type.
    if (!field.steps.empty() && field.steps.back().action == Field::Action::RoundToFloat)
      value = static_cast<float>(value);
    if (relation == "equal") return {value, value};
    if (relation == "lessThan") return Interval::below(value);
    if (relation == "lessOrEqual") return Interval::at_most(value);
    if (relation == "greaterThan") return Interval::above(value);
    if (relation == "greaterOrEqual") return Interval::at_least(value);
    refuse("the operator {} is not supported", excerpt(relation));
  }

  /// Whether the field is in any of the intervals, once missing and invalid values are treated.
  std::int64_t split(const Field& field, std::vector<Interval> wanted, Ways ways) {
    const Input& input = *field.input;
    std::erase_if(wanted, [](Interval one) { return !(one.least <= one.most); });
    std::ranges::sort(wanted, {}, &Interval::most);
    const auto way_for = [&](double value) {
      const auto nearest = std::ranges::lower_bound(wanted, value, {}, &Interval::most);
      const bool is_wanted = nearest != wanted.end() && nearest->least <= value;
      return std::isnan(value) ? ways.unknown : is_wanted ? ways.yes : ways.no;
    };
    ways.unknown = way_for(field.at(std::nan("")));
    const std::int64_t missing = ways.unknown;
    if (missing == none_ && ways.yes != none_ && ways.no != none_) {
      required_.insert(input.feature);
      ways.unknown = ways.no;
    }
    std::int64_t start = 0;
    if (!input.valid.empty() && field.invalid != Field::Invalid::Kept) {
      // There are so few values that each can be tried.
      std::vector<Interval> yes, no;
      for (const double value : input.valid)
        (way_for(field.at(value)) == ways.yes ? yes : no).push_back({value, value});
      const std::int64_t invalid = field.invalid == Field::Invalid::Missing ? missing : none_;
      const std::int64_t rest = among(input, no, {ways.no, invalid, missing});
      start = among(input, yes, {ways.yes, rest, rest});
    } else {
      if (!input.is_discrete || field.has_arithmetic()) {
        for (Interval& interval : wanted) interval = field.inputs_for(interval);
      }
      start = among(input, wanted, ways);
    }
    std::vector<Interval> marks;
    marks.reserve(input.marks_of_missing.size());
    for (const double mark : input.marks_of_missing) marks.push_back({mark, mark});
    return among(input, marks, {missing, start, start});
  }

  std::int64_t among(const Input& input, const std::vector<Interval>& intervals, const Ways& ways) {
    std::int64_t next = ways.no;
    if (ways.unknown != ways.yes && ways.unknown != ways.no) {
      next = builder_.add();
      builder_.set_interval(next, {input.feature, ways.unknown, ways.no, true}, {1, 0});
    }
    const auto branch = [&] {
      return Branch{input.feature, ways.yes, next, ways.unknown == ways.yes};
    };
    std::vector<std::uint32_t> codes;
    for (const auto [least, most] : intervals) {
      if (input.is_discrete && least == most && least >= 0 && least < core::kMaxFeatures &&
          least == std::floor(least)) {
        codes.push_back(static_cast<std::uint32_t>(least));
        continue;
      }
      const std::int64_t number = builder_.add();
      builder_.set_interval(number, branch(), {least, most});
      next = number;
    }
    if (codes.empty() && (!intervals.empty() || ways.unknown != ways.yes || ways.yes == ways.no))
      return next;
    const std::int64_t number = builder_.add();
    builder_.set_categories(number, branch(), std::move(codes), false);
    return number;
  }

  const Term& term_;
  const Classes& classes_;
  std::set<std::uint32_t>& required_;
  std::vector<Element> nodes_;
  TreeBuilder builder_;
  std::int64_t none_;
};

}  // namespace

std::int64_t Classes::index_of(std::string_view label) const {
  const auto found = indices.find(field.code_of(label));
  if (found == indices.end()) refuse("{} is not a Value of the target", excerpt(label));
  return found->second;
}

void add_tree(const Term& term, const Classes& classes, std::set<std::uint32_t>& required,
              Packer& packer) {
  TreeReader(term, classes, required).add_to(packer);
}

}  // namespace caper::forest::detail::pmml
