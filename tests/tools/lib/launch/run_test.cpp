#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/tools/workspace.hpp"

namespace caper::tool::test {
namespace {

class Launch : public Workspace {
 protected:
  static Result probe(const std::string& steps, const std::string& flags = "") {
    // In a process group of its own, like a terminal's foreground job.
    return shell("set -m; caper run --afu \"$probe\" --stats s.json --handshake-cycles 5000 " +
                 flags + " -- \"$scenario\" " + steps + " & wait $!");
  }
  static nlohmann::json statistics() { return nlohmann::json::parse(read_file("s.json")); }

  static void expect_failure(const std::string& steps, const std::string& words) {
    const Result result = probe(steps, "--quiet");
    EXPECT_EQ(result.status, 125) << steps;
    EXPECT_THAT(result.errors, HasSubstr(words));
    EXPECT_THAT(statistics()["cards"][0]["failure"].dump(), HasSubstr(words));
  }
};

TEST_F(Launch, TheExamplesCheckThemselves) {
  for (const char* example :
       {"walk-rtl -- \"$examples/walk\" 300", "memcopy-rtl -- \"$examples/memcopy\"",
        "\"$source/examples/square_afu.sv\" -- \"$examples/square\""}) {
    const Result result = shell(std::string("caper run --afu ") + example);
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(result.output, HasSubstr(": correct"));
    EXPECT_THAT(result.errors, AllOf(HasSubstr("modelled:"), HasSubstr("wall clock:")));
  }
}

TEST_F(Launch, TheProgramKeepsItsStreamsArgumentsAndStatus) {
  const Result result = shell(
      "echo in | caper run -q --afu walk-rtl -- sh -c 'cat; echo \"$1\" >&2; exit 7' - '--help; "
      "$x'");
  EXPECT_THAT(result, testing::FieldsAre(7, "in\n", "--help; $x\n"));
  EXPECT_THAT(shell("caper run --afu walk-rtl -- true").errors, HasSubstr("never opened"));
}

TEST_F(Launch, StatisticsAddUpOverProcessesForEachCard) {
  shell(R"(caper run --afu memcopy-rtl --afu walk-rtl --stats s.json -- \
           sh -c '"$0" 1000 & "$0" 24; wait' "$examples/memcopy")");
  const nlohmann::json file = statistics();
  EXPECT_EQ(file["schema"], 2);
  EXPECT_EQ(file["exit_code"], 0);
  EXPECT_EQ(file["cards"][0]["afu"], "memcopy-rtl");
  EXPECT_EQ(file["cards"][0]["bytes_written"], 1000 + 24 + 2 * 64);
  EXPECT_EQ(file["cards"][0]["interrupts"], 2);
  EXPECT_EQ(file["cards"][0]["mmio_writes"], 2);
  EXPECT_EQ(file["cards"][1]["opened"], false);
}

TEST_F(Launch, AFailedSimulationFailsARunWhoseProgramDidNot) {
  expect_failure("attach=1 free", "never started (no ah_jrunning");
  expect_failure("attach=2 free", "no ah_jdone");
  expect_failure("attach unanswered free", "no ah_mmack");
  expect_failure("attach action=1 event", "the probe gives up");
  expect_failure("attach action=2 event", "probe_afu.sv:");
  expect_failure("attach action=3 event", "$finish");
  expect_failure("attach action=8", "the scoreboard is unhappy");
  expect_failure("attach action=10 event", "Assertion failed");
  expect_failure("attach command=0x30D00 event", "ah_csize");
  expect_failure("attach=1 raise=6", "never started");
  EXPECT_EQ(probe("attach=1 exit=3").status, 3);
}

TEST_F(Launch, AViolationThatIsNeverReadFailsAProgramWithoutTheLauncher) {
  const std::string run = "CAPER_AFU=$probe \"$scenario\" attach interrupt=9 ";
  EXPECT_EQ(shell(run + "free").status, 125);
  EXPECT_EQ(shell(run + "event free").status, 0);
  EXPECT_EQ(shell(run + "exit=3").status, 3);
}

TEST_F(Launch, ChaosWarnsOfAnInterruptThatIsRaisedAgainUntaken) {
  const std::string chaos = "--chaos-except initial-state --seed 1";
  const auto warns = HasSubstr("[interrupt-repeated]");
  EXPECT_THAT(probe("attach interrupt=1 interrupt=1 free", chaos).errors, warns);
  EXPECT_THAT(probe("attach interrupt=1 event interrupt=1 free", chaos).errors,
              testing::Not(warns));
}

TEST_F(Launch, WhatTheProgramWasToldOfIsNoFailure) {
  const Result fault = probe("attach command=0x2A00080D00 event");
  EXPECT_EQ(fault.status, 0);
  EXPECT_THAT(fault.errors, testing::ContainsRegex(
                                "cycle [0-9]+: address fault: write_na of 8 bytes at 0x0, tag 42"));
  EXPECT_THAT(probe("attach end=5 event"),
              testing::FieldsAre(0, "AFU Error: 0x5\n", HasSubstr("error 0x5")));
}

TEST_F(Launch, AWaitOnADeadAfuIsExplainedBeforeTheTimeOutEndsIt) {
  const Result dead = probe("attach=1 hang", "--timeout 1.5");
  EXPECT_EQ(dead.status, 124);
  EXPECT_THAT(dead.errors, testing::ContainsRegex("never started.*timed out"));
  EXPECT_EQ(statistics()["timed_out"], true);
}

TEST_F(Launch, ATimeOutTellsAnIdleAfuFromABusyOne) {
  EXPECT_THAT(probe("attach hang", "--timeout 1").errors, HasSubstr("the AFU is idle"));
  EXPECT_THAT(probe("attach countdown=0xFFFFFFFFFF hang", "--timeout 1").errors,
              HasSubstr("changes state, but issues no commands"));
}

TEST_F(Launch, ATimeOutEndsWhatAScriptStarted) {
  const Result result = shell(R"(caper run --afu walk-rtl --timeout 1 -- \
      sh -c '(setsid sleep 200 & echo $! > pid); sleep 200'; echo $?; kill -0 $(cat pid))");
  EXPECT_EQ(result.output, "124\n");
  EXPECT_THAT(result.errors, HasSubstr("No such process"));
}

TEST_F(Launch, StatisticsAreWholeHoweverTheProgramIsEnded) {
  for (const auto& [steps, signal] :
       {std::pair("signal-group=2 hang", SIGINT), std::pair("raise=9", SIGKILL),
        std::pair("raise=11", SIGSEGV)}) {
    EXPECT_EQ(probe(std::string("attach countdown=9 event ") + steps).status, 128 + signal);
    EXPECT_EQ(statistics()["signal"], signal);
    EXPECT_EQ(statistics()["cards"][0]["interrupts"], 1);
  }
}

TEST_F(Launch, ASignalToTheLauncherReachesTheProgram) {
  const Result result = shell(R"(mkfifo ready
      caper run -q --afu walk-rtl -- bash -c 'trap "exit 5" TERM; echo > ready
                                              for i in {1..2000}; do sleep 0.05; done' &
      read < ready; kill -TERM $!; wait $!)");
  EXPECT_EQ(result.status, 5);
}

TEST_F(Launch, AHandlerMayFreeTheAfuInTheMiddleOfACall) {
  for (int round = 0; round < 10; ++round) {
    EXPECT_EQ(probe("attach poll=0").status, SIGALRM);
    EXPECT_EQ(probe("attach poll=1").status, SIGALRM);
  }
}

TEST_F(Launch, AProgramWhoseMainThreadHasLeftEndsOrCanBeEnded) {
  EXPECT_EQ(probe("attach leave-main=0").status, 0);
  EXPECT_EQ(probe("attach countdown=0xFFFFFFFFFF leave-main=0").status, 0);
  EXPECT_EQ(probe("attach leave-main=1", "--timeout 1").status, 124);
}

TEST_F(Launch, AnRtlLogOutlivesAKill) {
  probe("attach action=11 countdown=100 event fork raise=9");
  EXPECT_EQ(read_file("probe.log"), "logged\n");
}

TEST_F(Launch, AnyKindOfVainWaitIsExplained) {
  for (const auto& [steps, words] :
       {std::pair("end=0 event", "has ended its job"), std::pair("end=0 hang", "has ended its job"),
        std::pair("action=9 hang", "dropped ah_jrunning"),
        std::pair("event", "waits for an event, but the AFU is idle")}) {
    const Result result = shell(std::string(R"(
        coproc { exec caper run --afu "$probe" --timeout 60 -- "$scenario" attach )") +
                                steps + R"( 2>&1; }
        read -r line <&"${COPROC[0]}"; echo "$line"; kill $COPROC_PID; wait)");
    EXPECT_THAT(result.output, HasSubstr(words));
  }
}

TEST_F(Launch, WhatRtlPrintsGoesToStderrAndRepeatsAreCounted) {
  const Result result = probe("attach action=5 countdown=5000 event free");
  EXPECT_EQ(result.output, "AFU Interrupt 1\n");
  EXPECT_THAT(result.errors,
              testing::ContainsRegex("(still here\n){10}caper: the AFU printed that"));
}

TEST_F(Launch, WithoutTheLauncherTheLibrarySaysHowToChoose) {
  const Result result = shell("\"$scenario\" attach");
  EXPECT_EQ(result.status, 9);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("caper run --afu"), HasSubstr("CAPER_AFU")));
  EXPECT_EQ(shell("CAPER_AFU=walk-rtl \"$examples/walk\" 5").status, 0);
  EXPECT_EQ(shell("CAPER_AFU=memcopy-rtl caper run --afu walk-rtl -- \"$examples/walk\" 5").status,
            0);
}

TEST_F(Launch, ListInfoHelpAndVersionPrint) {
  EXPECT_THAT(shell("caper list").output,
              testing::ContainsRegex(
                  "^flash +A flash.*\nmemcopy +Copies.*\nwalk +Follows.*\nwalk-directed-rtl +The "
                  "twin.*\nwalk-rtl +The twin"));
  EXPECT_THAT(shell("caper info \"$probe\"").output,
              AllOf(HasSubstr("0x8010 (dedicated)"), HasSubstr("4096 bytes at 0x1000"),
                    HasSubstr("vendor 0x1014, device 0x0632, class 0x123456, revision 7")));
  EXPECT_THAT(shell("caper --help").output, HasSubstr("caper run --afu"));
  EXPECT_THAT(shell("caper run --help").output, HasSubstr("--wave-cycles"));
  EXPECT_EQ(shell("caper --version").output, "caper " CAPER_VERSION "\n");
}

TEST_F(Launch, RefusesBadFlagsAndModulesInOneLine) {
  fs::copy_file(FOREIGN_MODULE, "old.afu");
  fs::copy_file(LIBCXL, "library.afu");
  write("text.afu", "hello");
  const std::string run = "caper run --afu walk-rtl ";
  expect_refusal("caper", "no command");
  expect_refusal("caper walk", "unknown command 'walk'");
  expect_refusal(run, "name the program");
  expect_refusal(run + "--afu", "afu");
  expect_refusal(run + "--colour -- true", "colour");
  expect_refusal(run + "--timeout nan -- true", "--timeout");
  expect_refusal(run + "--timeout 5m -- true", "--timeout");
  expect_refusal(run + "--wave w.vcd -- true", ".fst");
  expect_refusal(run + "--wave w.fst --wave-cycles 9:3 -- true", "FROM:TO");
  expect_refusal(run + "--wave no/w.fst -- true", "can't write");
  expect_refusal(run + "--stats no/s.json -- true", "can't write");
  expect_refusal(run + "-- ./nothing", "can't run ./nothing");
  expect_refusal("caper run --afu wlak-rtl -- true", "walk, walk-directed");
  expect_refusal("caper info text.afu", "not an AFU module");
  expect_refusal("caper info library.afu", "not an AFU module");
  expect_refusal("caper info old.afu", "another version of Caper; rebuild it");
  expect_refusal("head -c 20000 \"$probe\" > cut.afu; caper info cut.afu", "truncated");
}

/// The first and last cycle of an FST file; nothing unless it is whole.
std::vector<std::uint64_t> cycles_in_wave(const fs::path& file) {
  constexpr std::uint64_t kPicosecondsPerCycle = 4000;
  const std::string bytes = read_file(file);
  const auto number = [&](std::size_t at) {
    std::uint64_t value = 0;
    for (const char byte : bytes.substr(at, 8))
      value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  };
  bool has_hierarchy = false;
  std::size_t at = 0;
  for (; at < bytes.size(); at += 1 + number(at + 1)) {
    has_hierarchy |= bytes[at] == 4 || bytes[at] == 6 || bytes[at] == 7;
  }
  if (!has_hierarchy || at != bytes.size()) return {};
  return {number(9) / kPicosecondsPerCycle, number(17) / kPicosecondsPerCycle};
}

TEST_F(Launch, AWaveNeedsNoRebuildAndIsWholeAfterAFailureOrASignal) {
  EXPECT_EQ(probe("attach countdown=2000 event", "--wave w.fst --wave-cycles 300:700").status, 0);
  EXPECT_THAT(cycles_in_wave("w.fst"), ElementsAre(300, 700));
  for (const char* termination : {"", "action=1 event", "raise=2", "raise=6", "raise=11"}) {
    fs::remove("w.fst");
    probe(std::string("attach countdown=1000 event ") + termination, "--wave w.fst");
    EXPECT_THAT(cycles_in_wave("w.fst"), ElementsAre(0, testing::Gt(1000))) << termination;
  }
  EXPECT_THAT(probe("attach raise=9", "--wave w.fst").errors,
              HasSubstr("before its waveform was whole"));
  EXPECT_THAT(probe("attach", "--wave w.fst --wave-cycles 99999999:").errors,
              HasSubstr("is empty"));
  probe("attach=1 free attach", "--wave w.fst");
  EXPECT_THAT(cycles_in_wave("w.2.fst"), testing::SizeIs(2)) << "a fresh power-on keeps the first";
}

TEST_F(Launch, AForkedChildLeavesTheWaveAlone) {
  // The clock stands still while detached, so both runs have the same cycles.
  std::vector<std::string> waves;
  for (const char* steps : {"open free attach=1", "open free fork fork attach=1"}) {
    probe(steps, "--wave w.fst --wave-cycles :2000");
    constexpr std::size_t kHeaderWithDate = 330;
    waves.push_back(read_file("w.fst").substr(kHeaderWithDate));
  }
  EXPECT_TRUE(waves[0] == waves[1]);
}

}  // namespace
}  // namespace caper::tool::test
