// A card sleeps when its AFU only waits, and never while a program waits for the AFU's work.
#include <fmt/core.h>

#include "tests/tools/workspace.hpp"

namespace caper::tool::test {
namespace {

using Waiting = Workspace;

// Taken for polling, each of these jobs would sleep for minutes.
TEST_F(Waiting, AJobOnAFewLinesIsNotSlowedHoweverItsProgramWaits) {
  for (const std::string job :
       {"walk-rtl -- " RING_HOST " event 1 10000", "walk-rtl -- " RING_HOST " poll 2 10000",
        "walk-rtl -- " RING_HOST " spin 8 10000", "walk-rtl -- " RING_HOST " nap 16 10000",
        "walk -- " RING_HOST " event 1 600000", "walk -- " RING_HOST " nap 8 600000"}) {
    EXPECT_EQ(shell("caper run -q --timeout 40 --afu " + job).status, 0) << job;
  }
  EXPECT_EQ(shell("mkfifo ready; caper serve -q --afu walk-rtl --socket s > ready & read < ready; "
                  "for how in event nap; do caper run -q --timeout 40 --server s -- " RING_HOST
                  " $how 2 10000 || echo $how; done; kill $!; wait")
                .output,
            "");
}

TEST_F(Waiting, ACounterOrAnEndlessPollLeavesTheCoreToOthers) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer's own thread passes for a program that is awake";
#endif
  const Result built = shell(R"(caper new p --rtl > /dev/null && sed -i '/^endmodule/i \
    longint ticks;\
    always_ff @(posedge ha_pclock) ticks <= ticks + 1;\
    final $display(ticks);' p/afu.sv && caper build -q -o ticking.afu p/afu.sv)");
  ASSERT_EQ(built.status, 0) << built.errors;
  for (const std::string job :
       {"ticking.afu -- " RING_HOST " never 0 0", "walk-rtl -- " RING_HOST " never 1 0",
        "walk -- " RING_HOST " never 1 0"}) {
    // Processor time, which a busy machine only lowers.
    EXPECT_LT(std::stod(shell("caper run -q --afu " + job).output), 0.4) << job;
  }
}

}  // namespace
}  // namespace caper::tool::test
