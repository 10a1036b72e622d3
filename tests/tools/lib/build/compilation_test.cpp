// How a design's generated code is shared out, joined and optimised.
#include <gmock/gmock.h>

#include "tools/lib/build/verilator/grouping.hpp"
#include "tools/lib/build/verilator/optimisation.hpp"
#include "tools/lib/build/verilator/unit_text.hpp"

namespace caper::tool::build {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using enum GeneratedFile::Role;

std::string joined(const std::vector<FileGroup>& groups) {
  std::string initials;
  for (const FileGroup& group : groups) {
    for (const GeneratedFile& file : group) initials += file.code[0];
    initials += '|';
  }
  return initials;
}

std::vector<GeneratedFile> files_of(std::size_t bytes) {
  std::vector<GeneratedFile> files{{Slow, std::string(bytes, 'z')}};
  for (char name = 'a'; name <= 'h'; ++name) files.push_back({Fast, std::string(bytes, name)});
  files.push_back({Scheduler, "S"});
  return files;
}

TEST(Grouping, FillsTheCoresOnlyWhereThatPays) {
  EXPECT_EQ(joined(group_files(files_of(250'000), {0, false, 1})), "Sabcd|efghz|");
  EXPECT_EQ(joined(group_files(files_of(250'000), {0, false, 4})), "Sa|bcd|ef|ghz|");
  EXPECT_EQ(joined(group_files(files_of(1'000), {0, false, 64})), "S|abcdefghz|");
  // Each group would read the headers.
  EXPECT_EQ(joined(group_files(files_of(1'000), {1'000'000, false, 64})), "Sabcdefghz|");
}

TEST(UnitText, UnoptimisedCodeDeclaresNoOptimisedFunctionAgain) {
  const FunctionNames optimised = defined_functions(
      "void Vafu_elsewhere(Root* vlSelf);\nVL_INLINE_OPT void Vafu_busy(Root* vlSelf) {\n"
      "    if (Vafu_test(vlSelf)) {\n    }\n}\n");
  EXPECT_THAT(optimised, ElementsAre("Vafu_busy"));
  const std::string kept =
      "void Vafu_elsewhere(Root* vlSelf);\nvoid Vafu_once(Root* vlSelf) {\n    "
      "Vafu_busy(vlSelf);\n}\n";
  const std::string text = as_unoptimised("void Vafu_busy(Root* vlSelf);\n" + kept, optimised);
  EXPECT_THAT(text, HasSubstr(kept));
  EXPECT_THAT(text, Not(HasSubstr("void Vafu_busy")));
}

TEST(Optimisation, OnlyALargeDesignNeedsAvx2AndThenSaysSo) {
  constexpr std::size_t kLarge = 1 << 20;
  const Optimisation tuned = choose_optimisation(kLarge, Processors::WithAvx2, {"c++"});
  EXPECT_THAT(tuned.flags, testing::IsSupersetOf({"-march=x86-64-v3", "-ffp-contract=off"}));
  EXPECT_THAT(tuned.requirement, HasSubstr(".note.gnu.property"));
  for (const Optimisation& plain :
       {choose_optimisation(1000, Processors::WithAvx2, {"c++"}),
        choose_optimisation(kLarge, Processors::Any, {"c++"}),
        choose_optimisation(kLarge, Processors::WithAvx2, {"c++", "-march=core2"})}) {
    EXPECT_THAT(plain.flags, Not(Contains(HasSubstr("-march"))));
    EXPECT_EQ(plain.requirement, "");
  }
}

}  // namespace
}  // namespace caper::tool::build
