#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "tests/support/soak.hpp"
#include "tests/tools/lib/build/rtl_workspace.hpp"

namespace caper::tool::test {
namespace {

struct Application {
  const char* afu;
  const char* program;
  double least_share;  ///< Of its cycles that must be skipped.
  bool counts_repeat;  ///< From one run of the program to the next.
};

constexpr std::array<Application, 11> kApplications{{
    {"walk-rtl", "\"$examples/walk\" 300", 0.7, true},
    {TEST_AFUS "/pausing.afu", PAUSING_HOST, 0.7, false},
    {"memcopy-rtl", "\"$examples/memcopy\" 20000", 0.1, true},
    {"walk-directed-rtl", "\"$examples/neighbours\"", 0.1, false},
    {"kv-rtl", "\"$examples/phone_book\"", 0.1, false},
    {"tensor-rtl", "\"$examples/recommend\"", 0.01, false},
    {SQUARE_AFU, "\"$examples/square\"", 0.1, true},
    {EXERCISER_AFU, CONTENDER, 0.1, false},
    {"\"$source/examples/dma_copy_afu.sv\"", "\"$examples/dma_copy\"", 0.1, true},
    {TEST_AFUS "/scale.afu", SCALE_HOST, 0.1, false},
    {TEST_AFUS "/axi-bugs.afu", AXI_COPIER, 0.1, false},
}};

double skipped_share(const std::string& summary) {
  std::smatch figures;
  if (!std::regex_search(summary, figures, std::regex("skipped ([0-9,]+) of its ([0-9,]+)")))
    return 0;
  const auto number = [](std::string text) { return std::erase(text, ','), std::stod(text); };
  return number(figures[1]) / number(figures[2]);
}

class ShippedAfus : public RtlWorkspace {
 protected:
  /// Records the run as `name`, and gives its summary.
  static std::string record(const Application& run, const std::string& name,
                            const std::string& flags) {
    const Result result =
        shell(fmt::format("caper run --record {0} --stats {0}.json {1} --afu {2} -- {3}", name,
                          flags, run.afu, run.program));
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.errors;
  }

  static void expect_same(const std::string& replay) {
    EXPECT_THAT(shell("caper replay " + replay),
                testing::FieldsAre(0, "", HasSubstr("the same as recorded")));
  }

  static nlohmann::json bursts_of(const std::string& name) {
    return nlohmann::json::parse(read_file(name + ".json"))["cards"][0]["bursts"];
  }
};

// A replay checks every signal of the AFU against the other run's, to the cycle.
TEST_F(ShippedAfus, SignalAndCountTheSameWithSkipping) {
  for (const Application& run : kApplications) {
    for (const std::string chaos : {"", " --chaos --seed 5"}) {
      SCOPED_TRACE(run.afu + chaos);
      const double share = skipped_share(record(run, "quick", chaos));
      EXPECT_GE(share, chaos.empty() ? run.least_share : 0);
      EXPECT_EQ(skipped_share(record(run, "plain", "--no-skip" + chaos)), 0);
      expect_same("quick --no-skip");
      expect_same("plain");
      EXPECT_TRUE(!run.counts_repeat || bursts_of("quick") == bursts_of("plain"));
    }
  }
}

TEST_F(ShippedAfus, HaveTheSameWaveformAfterSkipping) {
  // Each needs a module of its own for waveforms.
  for (const Application& run :
       std::span(kApplications).first(caper::test::soak_or(kApplications.size(), 2))) {
    SCOPED_TRACE(run.afu);
    record(run, "r", "");
    const std::uint64_t end =
        nlohmann::json::parse(read_file("r.json"))["cards"][0]["simulated_cycles"];
    const std::string window = fmt::format("r --from {} --to {}", end / 2, end / 2 + 1000);
    expect_same(window + " --wave quick.fst");
    expect_same(window + " --wave plain.fst --no-skip");
    // The header has the date.
    constexpr std::size_t kHeaderBytes = 330;
    EXPECT_TRUE(read_file("quick.fst").substr(kHeaderBytes) ==
                read_file("plain.fst").substr(kHeaderBytes));
  }
}

using Effects = RtlWorkspace;

TEST_F(Effects, HappenInEveryCycleThatHasThem) {
  write_part(R"(
    int n = 0, queue[$]; string text; real sum = 0;
    always @(posedge clock) begin
      n <= n + 1;
      if (n >= 1000 && n < 2000) queue.push_back(1);
      if (n >= 3000 && n < 4000) text = {text, "x"};
      if (n >= 5000 && n < 6000) sum <= sum + 0.5;
      if (n >= 7000 && n < 8000) $display("again");
      if (n == 40000) $fatal(1, "%0d %0d %0d at %0d", queue.size(), text.len(), int'(sum), $time / 4);
    end)");
  for (const std::string& verilator : kEachVerilator) {
    const Result result = shell(verilator +
                                "caper build -q -o x.afu afu.v part.sv && caper run --afu x.afu -- "
                                "\"$scenario\" attach event event");
    EXPECT_THAT(result.errors, AllOf(HasSubstr("printed that line 990 more times"),
                                     HasSubstr("1000 1000 500 at 40001")));
    EXPECT_GT(skipped_share(result.errors), 0.5);
  }
}

}  // namespace
}  // namespace caper::tool::test
