// The model as a user of `caper run` meets it.
#include <nlohmann/json.hpp>

#include "tests/tools/workspace.hpp"

namespace caper::tool::test {
namespace {

using Json = nlohmann::json;

class Model : public Workspace {
 protected:
  static constexpr const char* kCopy = " --afu memcopy-rtl -- \"$examples/memcopy\" 200000";

  /// The first card's statistics, without addresses and what follows the host's pace.
  static Json counts(const std::string& arguments) {
    const Result result = shell("caper run --stats s.json " + arguments);
    EXPECT_EQ(result.status, 0) << result.errors;
    Json card = Json::parse(read_file("s.json"))["cards"][0];
    for (const char* field : {"simulated_cycles", "mappings", "hot_lines"}) card.erase(field);
    return card;
  }
};

TEST_F(Model, TheSameJobGivesTheSameCountsInEveryRun) {
  for (const std::string& job :
       {std::string(kCopy), "--set translation.page_kib=4" + std::string(kCopy),
        "--chaos --seed 5" + std::string(kCopy),
        std::string("--afu walk-rtl -- \"$examples/walk\" 500")}) {
    const Json first = counts(job);
    EXPECT_EQ(first["host_dependent_bursts"], 0);
    for (int run = 0; run < 3; ++run) EXPECT_EQ(Json::diff(first, counts(job)), Json::array());
  }
}

TEST_F(Model, ABurstThatTheProgramsEndCutsShortIsMarked) {
  for (const char* termination : {"exit=0", "raise=9"}) {
    // A page fault of 1,000 million cycles outlasts the program.
    shell(std::string("caper run --no-skip --stats s.json --set translation.resident=touched "
                      "--set translation.fault_ns=1e8 --set psl.clock_mhz=10000 --afu \"$probe\" "
                      "-- \"$scenario\" attach address command=0x80E00 ") +
          termination);
    const Json card = Json::parse(read_file("s.json"))["cards"][0];
    EXPECT_EQ(card["host_dependent_bursts"], 1);
    EXPECT_EQ(card["bursts"][0]["host_dependent"], true);
  }
}

TEST_F(Model, AMissingRestartIsExplainedWithItsCommand) {
  EXPECT_THAT(shell("caper run --timeout 4 --afu \"$probe\" -- \"$scenario\" attach "
                    "command=0x2A00080D00 hang")
                  .errors,
              testing::ContainsRegex(
                  "at 0x0, tag 42, of cycle [0-9]+, got AERROR, and the AFU has sent no restart"));
}

TEST_F(Model, TheStatisticsAddUp) {
  const Json card = counts(kCopy);
  const auto sum = [](const Json& list, const char* field) {
    std::uint64_t total = 0;
    for (const Json& item : list) total += (field != nullptr ? item[field] : item).get<unsigned>();
    return total;
  };
  EXPECT_EQ(card["commands"], sum(card["commands_by_kind"], nullptr));
  EXPECT_EQ(card["commands"], card["responses_by_code"]["DONE"]);
  EXPECT_EQ(card["commands"], sum(card["latency"]["histogram"], "count"));
  EXPECT_EQ(card["cycles"], sum(card["bursts"], "cycles"));
  EXPECT_EQ(card["bursts"][0]["bytes_written"], 200'064);
  EXPECT_EQ(card["link"]["lines_to_card"], card["commands_by_kind"]["read_cl_na"]);
  EXPECT_GT(card["link"]["use_to_card"], 0.5);
  EXPECT_GT(card["stall_cycles"]["link"], 0);
}

TEST_F(Model, AProfileAndItsSettingsReachTheCard) {
  const double usual = counts(kCopy)["cycles"];
  write("slow.toml", "[link]\nread_gb_per_s = 1.65\n");
  EXPECT_NEAR(counts("--profile slow.toml" + std::string(kCopy))["cycles"].get<double>() / usual, 2,
              0.3);
  EXPECT_GT(counts("--set psl.credits=2" + std::string(kCopy))["cycles"], 10 * usual);
  EXPECT_EQ(Json::parse(read_file("s.json"))["profile"]["values"]["psl.credits"], 2);
  EXPECT_GT(counts("--set translation.paged_percent=1" +
                   std::string(kCopy))["responses_by_code"]["PAGED"],
            0);
  EXPECT_GT(
      counts("--set translation.resident=real" + std::string(kCopy))["translation"]["page_faults"],
      0);
  for (const char* name : {"capi2", "opencapi", "nvlink", "on-chip"}) {
    const Json card = counts(std::string("--profile ") + name + kCopy);
    EXPECT_LT(card["cycles"].get<double>() / card["clock_mhz"].get<double>(), usual / 250 / 2);
  }
}

TEST_F(Model, ThePrefaultModeOfLibcxlSparesPageFaults) {
  const auto faults = [](const std::string& mode) {
    return counts("--set translation.resident=touched --afu \"$probe\" -- \"$scenario\" prefault=" +
                  mode + " read")["translation"]["page_faults"];
  };
  EXPECT_EQ(faults("0"), 1);
  EXPECT_EQ(faults("2"), 0);
}

TEST_F(Model, ACardInTheWrongSlotStaysAPlainPcieDevice) {
  const Result result =
      shell("caper run --profile capi2 --set slot.protocols=capi1,nvlink" + std::string(kCopy));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("plain PCIe device"), HasSubstr("supports capi2"),
                                   HasSubstr("supports capi1 and nvlink")));
  EXPECT_THAT(shell("caper run --set 'slot.protocols=[]'" + std::string(kCopy)).errors,
              HasSubstr("no coherent protocol"));
  EXPECT_EQ(shell("caper run --set slot.protocols=capi2,capi1" + std::string(kCopy)).status, 0);
}

TEST_F(Model, ChaosPrintsItsSeedAndTheExamplesPassUnderIt) {
  const Result first = shell("caper run --quiet --chaos --stats s.json" + std::string(kCopy));
  const Json file = Json::parse(read_file("s.json"));
  EXPECT_EQ(first.errors, "caper: chaos, with seed " + file["seed"].dump() + "\n");
  EXPECT_EQ(counts("--chaos --seed " + file["seed"].dump() + kCopy)["cycles"],
            file["cards"][0]["cycles"]);
  EXPECT_EQ(shell(R"(for seed in 1 2 3 4 5 6; do (
    caper run --chaos --seed $seed --afu walk-rtl -- "$examples/walk" 100 &&
    caper run --chaos --seed $seed --afu memcopy-rtl -- "$examples/memcopy" 9000 &&
    caper run --chaos --seed $seed --afu "$examples/square-rtl.afu" -- "$examples/square"
    ) > /dev/null 2>&1 || echo "$seed"; done)")
                .output,
            "");
}

TEST_F(Model, AnAfuThatLeansOnIbmsSimulatorFailsUnderChaosWithAWayToRepeatIt) {
  const Result result = shell("caper run --chaos --seed 3 --afu '" TEST_AFUS
                              "/legacy.afu' -- \"$scenario\" attach event");
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(result.errors, HasSubstr("--seed 3 makes the same choices again"));
}

TEST_F(Model, KindsOfChaosCanBeLeftOut) {
  const std::string run = "caper run --seed 3 --stats s.json --afu '" TEST_AFUS "/legacy.afu' ";
  const std::string program = " -- \"$scenario\" attach free";
  EXPECT_EQ(shell(run + "--chaos-except wed,rules --chaos-except initial-state" + program).status,
            9)
      << "it needs ha_mmad to hold";
  EXPECT_EQ(shell(run + "--chaos-except wed,rules,initial-state,idle-buses" + program).status, 0);
  EXPECT_THAT(Json::parse(read_file("s.json"))["chaos"],
              ElementsAre("delays", "transfers", "faults", "evictions", "claims", "credits",
                          "parity", "room", "reordering", "handshakes"));
  expect_refusal(run + "--chaos-except junk" + program, "takes any of delays, transfers");
}

}  // namespace
}  // namespace caper::tool::test
