// A PMML document, whose models must come to weighted sums of trees and one link function.
#include <cmath>
#include <deque>

#include "host/libs/forest/numbers.hpp"
#include "host/libs/forest/pmml/trees.hpp"
#include "host/libs/forest/readers.hpp"

namespace caper::forest::detail {
namespace pmml {

struct Outcome {
  std::vector<Term> terms{};
  std::vector<double> constants{0};  ///< One for each margin.
  Function function = Function::Identity;
  FirstClass first_class = FirstClass::None;
};

namespace {

Element model_in(Element parent) {
  const Element model =
      parent.find_child([](Element child) { return child.child("MiningSchema"); });
  if (!model) refuse("a {} has no model", parent.name());
  return model;
}

bool is_classifier(Element model) { return text_of(model, "functionName") == "classification"; }

Input input_from(Element field) {
  const std::string_view type = text_of(field, "dataType");
  Input input{.is_string = type == "string",
              .is_discrete = type == "string" || type == "integer" || type == "boolean"};
  if (!input.is_discrete && type != "float" && type != "double") {
    refuse("the field {} has the type {}, which is not supported", excerpt(text_of(field, "name")),
           excerpt(type));
  }
  for (const Element value : field.children("Value")) {
    const std::string_view property = text_of(value, "property", "valid");
    if (property == "invalid") continue;
    const double code = input.code_of(text_of(value, "value"));
    if (std::isnan(code)) continue;
    if (property == "missing") {
      input.marks_of_missing.push_back(code);
      // Rows of floats have only the nearest.
      if (const double nearest = static_cast<float>(code); nearest != code)
        input.marks_of_missing.push_back(nearest);
    }
    if (property == "valid" && text_of(field, "optype") != "continuous")
      input.valid.push_back(code);
  }
  return input;
}

std::vector<std::string> names_by_code(const Input& input) {
  std::vector<std::string> names(input.names.size());
  for (const auto& [name, code] : input.names) names[code] = name;
  return names;
}

/// An exporter leaves out the columns that no tree uses, but its names for the columns of an array
/// say where the others were. This gives the names of all up to the last, if they are such.
std::vector<std::string> numbered_columns(const std::vector<Element>& fields) {
  constexpr std::int64_t kMostColumns = 1 << 20;
  for (const auto& [prefix, first] : {std::pair{"x"sv, 1}, {"Column_"sv, 0}}) {
    std::vector<std::string> names;
    const bool is_numbered =
        std::ranges::all_of(fields, [&, prefix = prefix, first = first](Element field) {
          const std::string_view name = text_of(field, "name");
          std::int64_t number = -1;
          if (name.starts_with(prefix))
            std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
          if (number > kMostColumns || number < first + std::ssize(names)) return false;
          while (first + std::ssize(names) <= number)
            names.push_back(fmt::format("{}{}", prefix, first + std::ssize(names)));
          return names.back() == name;
        });
    if (is_numbered) return names;
  }
  return {};
}

class Reader {
 public:
  explicit Reader(Element root) : root_(root), model_(model_in(root)) {}

  Model read() {
    Scope& inputs = scopes_.emplace_back();
    read_dictionary(inputs);
    Outcome outcome = read_model(model_, inputs, 0);
    if (is_classifier(model_)) name_classes();
    Packer packer;
    std::set<std::uint32_t> required;
    for (const Term& term : outcome.terms) {
      within("tree", static_cast<std::int64_t>(packer.trees()),
             [&] { add_tree(term, classes_, required, packer); });
    }
    info_.margins =
        bounded("the number of classes", std::ssize(outcome.constants), 1, core::kMaxOutputs);
    info_.link = {.offsets = std::move(outcome.constants),
                  .function = outcome.function,
                  .first_class = outcome.first_class};
    info_.required_features.assign(required.begin(), required.end());
    info_.category_types.resize(info_.feature_names.size());
    for (const Input& input : inputs_) {
      if (!input.is_string) continue;
      const std::vector<std::string> names = names_by_code(input);
      info_.categories.emplace_back(names.begin(), names.end());
      info_.category_types[input.feature] = "str";
    }
    return std::move(packer).finish(std::move(info_));
  }

 private:
  void read_dictionary(Scope& scope) {
    std::map<std::string_view, std::string_view> usages;
    for (const Element field : model_.child("MiningSchema").children("MiningField")) {
      usages[text_of(field, "name")] = text_of(field, "usageType", "active");
    }
    std::vector<Element> active, targets;
    for (const Element field : root_.child("DataDictionary").children("DataField")) {
      const std::string_view usage = usages[text_of(field, "name")];
      if (usage == "active") active.push_back(field);
      if (usage == "target" || usage == "predicted") targets.push_back(field);
    }
    if (targets.size() > 1) refuse("it has {} targets, and only one is supported", targets.size());
    if (is_classifier(model_) && !targets.empty()) classes_.field = input_from(targets[0]);
    for (const double code : classes_.field.valid)
      classes_.indices.emplace(code, classes_.indices.size());
    if (is_classifier(model_) &&
        (classes_.indices.empty() || classes_.indices.size() != classes_.field.valid.size())) {
      refuse("its target must list each class once, as a Value");
    }

    std::vector<std::string>& names = info_.feature_names = numbered_columns(active);
    if (names.empty()) {
      info_.features = bounded("the number of inputs", std::ssize(active), 1, core::kMaxFeatures);
      for (const Element field : active) names.emplace_back(text_of(field, "name"));
    }
    // Nyoka declares doubles, though of the libraries that it exports only LightGBM compares those.
    const bool has_floats =
        text_of(root_.child("Header").child("Application"), "name") == "Nyoka" &&
        text_of(model_, "modelName") != "LightGBModel";
    std::uint32_t feature = 0;
    for (const Element field : active) {
      while (names[feature] != text_of(field, "name")) ++feature;
      Input& input = inputs_.emplace_back(input_from(field));
      input.feature = feature++;
      Field plain{.input = &input};
      if (text_of(field, "dataType") == "float" || (has_floats && !input.is_discrete))
        plain.steps = {{Field::Action::RoundToFloat}};
      scope.define(text_of(field, "name"), std::move(plain));
    }
  }

  void name_classes() {
    const Input& target = classes_.field;
    const std::vector<std::string> names = names_by_code(target);
    const bool has_numbers =
        !target.is_string && std::ranges::all_of(target.valid, [](double label) {
          return label == std::floor(label) && std::abs(label) <= 0x1p53;
        });
    for (const double code : target.valid) {
      info_.classes.push_back(has_numbers ? static_cast<std::int64_t>(code)
                                          : std::ssize(info_.classes));
      if (has_numbers) continue;
      info_.class_names.push_back(target.is_string ? names[static_cast<std::size_t>(code)]
                                                   : fmt::format("{}", code));
    }
  }

  Outcome read_model(Element model, Scope& outer, int depth) {
    require_nesting(depth);
    if (is_classifier(model) && !is_classifier(model_))
      refuse("a classifier inside a regression is not supported");
    Scope& scope = scopes_.emplace_back(&outer);
    for (const Element list : {model.child("MiningSchema"),
                               depth == 0 ? root_.child("TransformationDictionary") : Element(),
                               model.child("LocalTransformations")}) {
      for (const Element field : parts_of(list)) scope.declare(field);
    }
    Outcome outcome;
    if (const std::string_view kind = model.name(); kind == "TreeModel") {
      outcome.terms = {{model, &scope,
                        is_classifier(model) ? Term::Leaves::Probabilities : Term::Leaves::Scores}};
      if (is_classifier(model)) outcome.constants.resize(classes_.indices.size());
    } else if (kind == "MiningModel") {
      outcome = read_segments(model, scope, depth);
    } else if (kind == "RegressionModel") {
      outcome = read_regression(model, scope);
    } else {
      refuse("{} is not a model of trees; export it as ONNX, for caper::onnx", excerpt(kind));
    }
    const Element target = model.child("Targets").child("Target");
    if (!target || is_classifier(model)) return outcome;
    if (target.attribute("min") || target.attribute("max") || target.attribute("castInteger"))
      refuse("a Target that is clipped or rounded is not supported");
    Outcome rescaled{.constants = {number_of(target, "rescaleConstant", 0)}};
    const double factor = number_of(target, "rescaleFactor", 1);
    if (factor == 1 && rescaled.constants[0] == 0) return outcome;
    add(rescaled, outcome, factor);
    return rescaled;
  }

  /// Adds `part`, which must have no link function, to the margins from `first` on.
  void add(Outcome& sum, const Outcome& part, double weight, std::size_t first = 0) {
    if (part.function != Function::Identity)
      refuse(
          "arithmetic after a link function, such as an average of boosted classifiers, is not "
          "supported");
    if (first + part.constants.size() > sum.constants.size())
      refuse("it mixes classifiers with regressions");
    // A chain could double its terms at every link.
    terms_copied_ += part.terms.size();
    if (terms_copied_ > 8 * core::kMaxTrees)
      refuse("it comes to more than {} trees", core::kMaxTrees);
    for (Term term : part.terms) {
      term.weight *= weight;
      term.margin += static_cast<std::int64_t>(first);
      sum.terms.push_back(term);
    }
    for (std::size_t i = 0; i < part.constants.size(); ++i)
      sum.constants[first + i] += weight * part.constants[i];
  }

  Outcome read_segments(Element model, Scope& scope, int depth) {
    const Element segmentation = model.child("Segmentation");
    const std::string_view method = text_of(segmentation, "multipleModelMethod");
    const bool is_weighted = method.starts_with("weighted");
    const auto weight_of = [&](Element segment) {
      return is_weighted ? number_of(segment, "weight", 1) : 1;
    };
    double total = 0;
    for (const Element segment : segmentation.children("Segment")) {
      if (!segment.child("True"))
        refuse("a Segment that applies to only some rows is not supported");
      total += weight_of(segment);
    }
    if (!(total > 0)) refuse("a MiningModel has no Segment with any weight");
    if (method == "modelChain") return read_chain(model, scope, depth);

    const bool votes = method == "majorityVote" || method == "weightedMajorityVote";
    const bool sums = method == "sum" || method == "weightedSum";
    if (method != "average" && method != "weightedAverage" &&
        !(is_classifier(model) ? votes : sums)) {
      refuse("the multipleModelMethod {} is not supported", excerpt(method));
    }
    Outcome sum{.constants =
                    std::vector<double>(is_classifier(model) ? classes_.indices.size() : 1)};
    for (const Element segment : segmentation.children("Segment")) {
      const Element inner = model_in(segment);
      if (is_classifier(inner) != is_classifier(model))
        refuse("it mixes classifiers with regressions");
      Outcome part = read_model(inner, scope, depth + 1);
      if (votes && inner.name() != "TreeModel"sv) refuse("only single trees may vote");
      if (votes) part.terms[0].leaves = Term::Leaves::Votes;
      add(sum, part, weight_of(segment) / (sums ? 1 : total));
    }
    return sum;
  }

  /// Each model sees the outputs of those before it, and the last gives the result.
  Outcome read_chain(Element model, Scope& outer, int depth) {
    Scope& scope = scopes_.emplace_back(&outer);
    Element inner;
    const Outcome* last = nullptr;
    for (const Element segment : model.child("Segmentation").children("Segment")) {
      inner = model_in(segment);
      last = &outcomes_.emplace_back(read_model(inner, scope, depth + 1));
      for (const Element output : inner.child("Output").children("OutputField")) {
        if (text_of(output, "feature", "predictedValue") == "predictedValue" &&
            !is_classifier(inner)) {
          scope.define(text_of(output, "name"), {.outcome = last});
        } else {
          scope.declare(output);
        }
      }
    }
    if (is_classifier(inner) != is_classifier(model))
      refuse("it mixes classifiers with regressions");
    return *last;
  }

  void add_table(Outcome& sum, Element table, Scope& scope, std::size_t margin, double sign = 1) {
    sum.constants[margin] += sign * number_of(table, "intercept");
    for (const Element predictor : parts_of(table)) {
      const bool is_plain =
          predictor.name() == "NumericPredictor"sv && number_of(predictor, "exponent", 1) == 1;
      const Field* const field = is_plain ? &scope.find(text_of(predictor, "name")) : nullptr;
      if (field == nullptr || field->outcome == nullptr) {
        refuse(
            "it has a linear model of its inputs, and not only trees; export it as ONNX, for "
            "caper::onnx");
      }
      Field exact = *field;
      std::erase_if(exact.steps,
                    [](Field::Step step) { return step.action == Field::Action::RoundToFloat; });
      const double coefficient = sign * number_of(predictor, "coefficient");
      sum.constants[margin] += coefficient * exact.at(0);
      std::erase_if(exact.steps,
                    [](Field::Step step) { return step.action == Field::Action::Add; });
      add(sum, *field->outcome, coefficient * exact.at(1), margin);
    }
  }

  Outcome read_regression(Element model, Scope& scope) {
    const std::string_view method = text_of(model, "normalizationMethod", "none");
    const auto children = model.children("RegressionTable");
    const std::vector tables(children.begin(), children.end());
    require_length("the list of RegressionTables", tables.size(),
                   is_classifier(model) ? classes_.indices.size() : 1);
    const auto class_of = [&](Element table) {
      return classes_.index_of(text_of(table, "targetCategory"));
    };
    Outcome outcome;
    if (!is_classifier(model) && (method == "none" || method == "exp" || method == "logit")) {
      add_table(outcome, tables[0], scope, 0);
      if (method != "none") outcome.function = method == "exp" ? Function::Exp : Function::Sigmoid;
    } else if (is_classifier(model) && method == "logit" && tables.size() == 2) {
      // Only the first table counts, and the margin is that of the second class.
      add_table(outcome, tables[0], scope, 0, class_of(tables[0]) == 1 ? 1 : -1);
      outcome.function = Function::Sigmoid;
      outcome.first_class = FirstClass::Complement;
    } else if (is_classifier(model) && method == "softmax") {
      outcome.constants.resize(tables.size());
      for (const Element table : tables)
        add_table(outcome, table, scope, static_cast<std::size_t>(class_of(table)));
      outcome.function = Function::Softmax;
    } else {
      refuse(
          "the normalizationMethod {} of {} tables is not supported; export the model as ONNX, for "
          "caper::onnx",
          excerpt(method), tables.size());
    }
    return outcome;
  }

  Element root_;
  Element model_;
  ModelInfo info_{.format = Format::Pmml};
  Classes classes_;
  // Fields and terms point into these three.
  std::deque<Input> inputs_;
  std::deque<Scope> scopes_;
  std::deque<Outcome> outcomes_;
  std::size_t terms_copied_ = 0;
};

}  // namespace
}  // namespace pmml

Model read_pmml(std::string_view bytes) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(bytes.data(), bytes.size());
  if (!parsed)
    refuse("its XML is cut short or damaged near byte {}: {}", parsed.offset, parsed.description());
  const pugi::xml_node root = document.document_element();
  if (root.name() != std::string_view("PMML"))
    refuse("it is XML, but {} and not PMML", excerpt(root.name()));
  return pmml::Reader(root).read();
}

}  // namespace caper::forest::detail
