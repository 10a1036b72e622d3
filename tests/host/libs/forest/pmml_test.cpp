// PMML's rules, on files that are written here. libraries_test.cpp has the exporters' own.
#include <fmt/core.h>

#include <cmath>

#include "tests/host/libs/forest/support.hpp"

namespace caper::forest::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Of two numbers and a string. `more` goes before the tree's nodes.
std::string pmml_tree(std::string_view nodes, std::string_view attributes = "",
                      std::string_view more = "", std::string_view treatment = "") {
  return fmt::format(
      R"(<PMML><DataDictionary><DataField name="a" dataType="double"><Value value="-999" property="missing"/></DataField>
      <DataField name="b" dataType="float"/>
      <DataField name="c" dataType="string"><Value value="red"/><Value value='sky "blue"'/><Value value="grey"/></DataField>
      </DataDictionary><TreeModel functionName="regression" {}><MiningSchema>
      <MiningField name="a"/><MiningField name="b"/><MiningField name="c" {}/></MiningSchema>
      {}<Node score="0" defaultChild="2"><True/>{}</Node></TreeModel></PMML>)",
      attributes, treatment, more, nodes);
}

std::string simple(std::string_view field, std::string_view relation, double value) {
  return fmt::format(R"(<SimplePredicate field="{}" operator="{}" value="{}"/>)", field, relation,
                     value);
}

/// Leaves with the scores 1 and 2.
std::string either(std::string_view first, std::string_view second = "<True/>") {
  return fmt::format(R"(<Node id="1" score="1">{}</Node><Node id="2" score="2">{}</Node>)", first,
                     second);
}

std::vector<double> pmml_scores(const std::string& file, const std::vector<double>& rows) {
  Scorer scorer(load_bytes(file));
  return scores_of(scorer, Rows::of(rows, 3));
}

std::string failure_of(const std::string& file, const std::vector<double>& rows = {0, 0, 0}) try {
  pmml_scores(file, rows);
  return "none";
} catch (const std::exception& error) {
  return error.what();
}

TEST(Pmml, MissingValuesFollowTheStrategy) {
  const std::vector<double> rows{0, 0, 0, 1, 0, 0, NAN, 0, 0, -999, 0, 0};
  const std::string below = simple("a", "lessThan", 1);
  const std::string pair = either(below, simple("a", "greaterOrEqual", 1));
  EXPECT_THAT(pmml_scores(pmml_tree(either(below)), rows), ElementsAre(1, 2, 2, 2));
  EXPECT_THAT(pmml_scores(pmml_tree(pair, R"(missingValueStrategy="defaultChild")"), rows),
              ElementsAre(1, 2, 2, 2));
  for (const char* rule : {R"(missingValueStrategy="lastPrediction")",
                           R"(noTrueChildStrategy="returnLastPrediction")"}) {
    EXPECT_THAT(pmml_scores(pmml_tree(pair, rule), rows), ElementsAre(1, 2, 0, 0));
  }
  EXPECT_THAT(failure_of(pmml_tree(pair), rows),
              HasSubstr("row 2 has a missing value for feature 0"));
  EXPECT_THAT(failure_of(pmml_tree(pair), {-999, 0, 0}), HasSubstr("no prediction for row 0"));
  EXPECT_THAT(pmml_scores(pmml_tree(pair), {0, NAN, NAN}), ElementsAre(1));
  EXPECT_THAT(pmml_scores(pmml_tree(either(simple("a", "isMissing", 0))), rows),
              ElementsAre(2, 2, 1, 1));
}

TEST(Pmml, CompoundPredicatesHaveThreeValues) {
  const std::vector<double> rows{1, 1, 0, 1, 0, 0, 0, 1, 0, NAN, 1, 0, NAN, 0, 0, NAN, NAN, 0};
  const auto scores = [&](std::string_view operation) {
    const std::string both =
        fmt::format(R"(<CompoundPredicate booleanOperator="{}">{}{}</CompoundPredicate>)",
                    operation, simple("a", "equal", 1), simple("b", "notEqual", 0));
    return pmml_scores(pmml_tree(either(both), R"(missingValueStrategy="lastPrediction")"), rows);
  };
  EXPECT_THAT(scores("and"), ElementsAre(1, 2, 2, 0, 2, 0));
  EXPECT_THAT(scores("or"), ElementsAre(1, 1, 1, 1, 0, 0));
  EXPECT_THAT(scores("surrogate"), ElementsAre(1, 1, 2, 1, 2, 0));
}

TEST(Pmml, AStringIsGivenByItsPlaceAmongTheValues) {
  const std::string nodes = either(R"(<SimpleSetPredicate field="c" booleanOperator="isNotIn">
      <Array type="string">"sky \"blue\"" grey</Array></SimpleSetPredicate>)");
  const std::vector<double> rows{0, 0, 0, 0, 0, 1, 0, 0, 2, 0, 0, NAN, 0, 0, 3};
  const auto treated = [&](std::string_view treatment) {
    return pmml_tree(nodes, "", "", treatment);
  };
  EXPECT_THAT(load_bytes(treated("")).categories(),
              ElementsAre(std::vector<Category>{"red", "sky \"blue\"", "grey"}));
  EXPECT_THAT(failure_of(treated(""), rows), HasSubstr("no prediction for row 4"));
  EXPECT_THAT(pmml_scores(treated(R"(invalidValueTreatment="asIs")"), rows),
              ElementsAre(1, 2, 2, 2, 1));
  EXPECT_THAT(
      pmml_scores(treated(R"(invalidValueTreatment="asMissing" missingValueReplacement="red")"),
                  rows),
      ElementsAre(1, 2, 2, 1, 1));
}

std::string derived(std::string_view expression) {
  return fmt::format(
      R"(<LocalTransformations><DerivedField name="d" dataType="double">{}</DerivedField></LocalTransformations>)",
      expression);
}

TEST(Pmml, FloatsAndArithmeticMoveThresholdsExactly) {
  // As a float, 0.1 is above the double.
  EXPECT_THAT(
      pmml_scores(pmml_tree(either(simple("b", "lessThan", 0.1))), {0, 0.1, 0, 0, 0.09999999, 0}),
      ElementsAre(2, 1));
  const std::string flipped = derived(
      R"(<Apply function="-"><Constant>10</Constant><FieldRef field="a" mapMissingTo="9"/></Apply>)");
  EXPECT_THAT(pmml_scores(pmml_tree(either(simple("d", "lessOrEqual", 6)), "", flipped),
                          {4, 0, 0, 3.9999999999999, 0, 0, NAN, 0, 0}),
              ElementsAre(1, 2, 1));
}

TEST(Pmml, NumberedColumnsKeepTheirPlacesWhenOthersAreLeftOut) {
  const std::string file =
      fmt::format(R"(<PMML><DataDictionary><DataField name="x2" dataType="double"/></DataDictionary>
      <TreeModel functionName="regression"><MiningSchema><MiningField name="x2"/></MiningSchema>
      <Node><True/>{}</Node></TreeModel></PMML>)",
                  either(simple("x2", "greaterThan", 0)));
  EXPECT_THAT(pmml_scores(file, {0, 1, 0, 1, 0, 1}), ElementsAre(1, 2));
}

TEST(Pmml, ReadsUtf16AndDeepTrees) {
  std::string wide = "\xFF\xFE";
  for (const char letter : pmml_tree(either(simple("a", "equal", 0)))) wide += {letter, '\0'};
  EXPECT_THAT(pmml_scores(wide, {0, 0, 0}), ElementsAre(1));
  std::string opening, closing;
  for (int i = 0; i < 100'000; ++i) {
    opening += "<Node score='7'><True/>";
    closing += "</Node>";
  }
  EXPECT_THAT(pmml_scores(pmml_tree(opening + closing), {0, 0, 0}), ElementsAre(7));
}

TEST(Pmml, WhatIsWrongOrUnsupportedIsNamed) {
  const std::string uses_d = either(simple("d", "lessThan", 0));
  const auto changed = [](const char* name, std::string_view from, std::string_view to) {
    std::string text = contents(fixture(name));
    return text.replace(text.find(from), from.size(), to);
  };
  const std::pair<std::string, const char*> cases[] = {
      {"<html/>", "'html' and not PMML"},
      {"<PMML/>", "has no model"},
      {pmml_tree(uses_d), "tree 0: the field 'd' is not defined"},
      {pmml_tree(uses_d, "", derived(R"(<FieldRef field="d"/>)")), "refers to itself"},
      {pmml_tree(uses_d, "", derived(R"(<Apply function="ln"><FieldRef field="a"/></Apply>)")),
       "'ln' is not supported"},
      {pmml_tree("<Node><True/></Node>"), "a leaf has no score"},
      {pmml_tree("<Node score='x'><True/></Node>"), "score has 'x'"},
      {changed("pmml/snap-forest.pmml", "\"average\"", "\"median\""), "'median' is not supported"},
      {changed("pmml/nyoka-xgboost.pmml", "NumericPredictor name=\"xgbValue\"",
               "NumericPredictor name=\"x1\""),
       "a linear model"}};
  for (const auto& [file, cause] : cases) EXPECT_THAT(failure_of(file), HasSubstr(cause));
}

}  // namespace
}  // namespace caper::forest::test
