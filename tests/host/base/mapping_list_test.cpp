#include "host/base/mapping_list.hpp"

#include <gmock/gmock.h>

namespace caper {
namespace {

TEST(MappingList, GivesEachLinesRangeRightsOffsetAndName) {
  using testing::FieldsAre;
  EXPECT_THAT(
      parse_mappings("55d0a000-55d0c000 r-xp 0001f000 fe:00 4411      /opt/my work/a-b (deleted)\n"
                     "7f10000000-7f10021000 rw-p 00000000 00:00 0 \n"
                     "7f20000000-7f20001000 -w-s 100000000 00:01 7\n"
                     "ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0  [vsyscall]"),
      testing::ElementsAre(
          FieldsAre(0x55d0a000U, 0x55d0c000U, false, 0x1f000U, "/opt/my work/a-b (deleted)"),
          FieldsAre(0x7f10000000U, 0x7f10021000U, true, 0U, ""),
          FieldsAre(0x7f20000000U, 0x7f20001000U, true, 0x100000000U, ""),
          FieldsAre(0xffffffffff600000, 0xffffffffff601000, false, 0U, "[vsyscall]")));
}

TEST(MappingList, IsEmptyForAProcessThatHasEnded) { EXPECT_TRUE(parse_mappings("").empty()); }

}  // namespace
}  // namespace caper
