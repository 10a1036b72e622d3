#include "tests/tools/workspace.hpp"

namespace caper::tool::test {
namespace {

using Capi2Build = Workspace;

TEST_F(Capi2Build, CopiesByDmaAndReplays) {
  const Result built = shell("caper build -o x.afu \"$source/examples/dma_copy_afu.sv\"");
  ASSERT_THAT(built, testing::FieldsAre(0, "", Not(HasSubstr("warning"))));
  for (const std::string chaos : {"", "--chaos --seed 1", "--chaos --seed 2"}) {
    const Result ran = shell("timeout 60 caper run --quiet --record run.rec --afu x.afu " + chaos +
                             " -- \"$examples/dma_copy\"");
    EXPECT_EQ(ran.output, "the AFU copied 20480 bytes by DMA: correct\n");
    EXPECT_EQ(ran.status, 0) << ran.errors;
    EXPECT_THAT(shell("timeout 60 caper replay run.rec"),
                testing::FieldsAre(0, "", HasSubstr("the same as recorded")));
  }
}

TEST_F(Capi2Build, NamesEveryWrongPort) {
  expect_refusal(
      "sed 's/, ha_rditagpar//; s/ output d0h_datomic_le,//; s/, d0h_datomic_le}/}/; "
      "s/hd0_cpl_laddr, //; s/input .0:2. hd0_cpl_type/&, hd0_cpl_laddr/' "
      "\"$source/examples/dma_copy_afu.sv\" > afu.sv && caper build -q -o x.afu afu.sv",
      "CAPI 2.0: input ha_rditagpar is missing; output d0h_datomic_le is missing; hd0_cpl_laddr is "
      "3 bits wide, not 7");
}

}  // namespace
}  // namespace caper::tool::test
