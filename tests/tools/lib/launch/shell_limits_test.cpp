// A limit or a signal from the user's shell does no harm.
#include <fmt/core.h>

#include <csignal>
#include <fstream>

#include "tests/support/eventually.hpp"
#include "tests/tools/workspace.hpp"
#include "tools/benchmarks/child.hpp"

namespace caper::tool::test {
namespace {

using ShellLimits = Workspace;
using bench::Child;

char state_of(pid_t process) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
  return line.at(line.rfind(')') + 2);
}

TEST_F(ShellLimits, ARunThatWritesNoFileNeedsNoRoomForOne) {
  const Child target_process{Arguments{ATTACH_TARGET}};
  ASSERT_NE(target_process.receive(), "");
  for (const std::string& command : Arguments{
           "caper run --afu walk-rtl -- $examples/walk 100",
           "caper run --afu walk --trace /dev/null --record /dev/null -- $examples/walk 100",
           "CAPER_AFU=walk $examples/walk 100",
           fmt::format("caper attach {} --walk loop --next-offset 0 --value-offset 8",
                       target_process.pid()),
           "mkfifo ready; caper serve --afu walk --socket s > ready & read < ready; "
           "caper run --server s -- $examples/walk 100; ran=$?; kill $!; wait $! && exit $ran"}) {
    const Result result = shell("set -o pipefail; (ulimit -f 0; " + command + ") 2>&1 | cat");
    EXPECT_EQ(result.status, 0) << command << "\n" << result.output;
  }
}

TEST_F(ShellLimits, SmallFilesFitASmallLimitAndLargeOnesFailTheRun) {
  const std::string run = "(ulimit -f 100; caper run -q --afu walk --stats s.json --record r ";
  EXPECT_EQ(shell(run + "--trace t.json -- $examples/walk 10) && caper replay r").status, 0);
  const Result large = shell(run + "--trace t.json -- $examples/walk 5000)");
  EXPECT_EQ(large.status, 2);
  EXPECT_THAT(large.errors, HasSubstr("t.json: File too large"));
}

TEST_F(ShellLimits, ProgramsGetTheSignalsAsTheShellLeftThem) {
  const std::string show = "grep -E 'Sig(Ign|Blk)' /proc/self/status";
  const std::string run = "caper run -q --afu walk -- " + show;
  for (const std::string traps : {"", "trap '' HUP PIPE XFSZ INT;"}) {
    EXPECT_EQ(shell(traps + run).output, shell(traps + show).output);
  }
  EXPECT_EQ(shell("trap '' CHLD; caper run --afu walk --record r -- $scenario exit=7").status, 7);
}

TEST_F(ShellLimits, TimeSpentSuspendedIsNoPartOfATimeOut) {
  EXPECT_EQ(
      shell(
          R"(mkfifo ready go; caper run --afu walk --timeout 2 -- sh -c 'echo > ready; read x < go' &
                     read < ready; kill -STOP $!; sleep 2.2; kill -CONT $!; sleep 0.2; echo 1<> go > go; wait $!)")
          .status,
      0);
}

TEST_F(ShellLimits, ASuspendedAttachLeavesItsTargetRunning) {
  const Child target_process{Arguments{ATTACH_TARGET}};
  ASSERT_NE(target_process.receive(), "");
  const Child caper(Arguments{CAPER_COMMAND, "attach", std::to_string(target_process.pid()), "-q",
                              "--write", "--stop-target", "--afu", HISTOGRAM_AFU});
  caper.send("write 0x100 source\nwrite 0x108 totals");
  for (int round = 0; round < 100; ++round) {
    caper.send("write 0x110 128");
    std::this_thread::sleep_for(std::chrono::microseconds(20 * round));
    caper.stop();
    ASSERT_TRUE(caper::test::eventually([&] { return state_of(target_process.pid()) != 't'; }));
    caper.resume();
    ASSERT_EQ(caper.ask("event"), "interrupt 1");
  }
  EXPECT_EQ(target_process.ask("show"), "copied 0, counted 12800");
}

}  // namespace
}  // namespace caper::tool::test
