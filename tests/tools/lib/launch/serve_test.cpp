#include <nlohmann/json.hpp>

#include "tests/tools/workspace.hpp"
#include "tools/benchmarks/child.hpp"

namespace caper::tool::test {
namespace {

using Serve = Workspace;
using bench::Child;
using nlohmann::json;

TEST_F(Serve, RunsTheSameBinariesOnEachOfItsCardsAndReportsAtItsEnd) {
  Child server(Arguments{CAPER_COMMAND, "serve", "--afu", "walk-rtl", "--afu", "walk-directed-rtl",
                         "--socket", "run/s", "-q", "--profile", "opencapi", "--set",
                         "psl.credits=8", "--stats", "all.json", "--wave", "w.fst", "--wave-cycles",
                         ":500"});
  EXPECT_EQ(server.receive(), "caper: ready: serving walk-rtl, walk-directed-rtl at run/s");

  const Result served = shell("caper run --server run/s --stats served.json -- $examples/walk 100");
  EXPECT_THAT(served.output, HasSubstr(": correct"));
  EXPECT_THAT(served.errors, AllOf(HasSubstr("card0 (walk-rtl): 103 commands"),
                                   HasSubstr("profile opencapi with psl.credits=8")));
  EXPECT_EQ(json::parse(read_file("served.json"))["cards"][0]["speed"], "rtl");
  EXPECT_EQ(shell("CAPER_SERVER=run/s $examples/walk 100").status, 0);
  EXPECT_EQ(shell("caper status --server run/s").output,
            "card0 (walk-rtl): dedicated mode, 0 of 1 context open\n"
            "card1 (walk-directed-rtl): directed mode, 0 of 128 contexts open\n");

  EXPECT_EQ(server.end(SIGTERM), 0);
  EXPECT_EQ(server.receive(), "");
  EXPECT_EQ(json::parse(read_file("all.json"))["cards"][0]["commands"], 206);
  EXPECT_GT(fs::file_size("w.fst"), 1000);
  EXPECT_TRUE(fs::is_empty("run"));
}

TEST_F(Serve, TheExamplesProcessesShareEitherTwin) {
  for (const char* afu : {"walk-directed", "walk-directed-rtl"}) {
    const Child server(Arguments{CAPER_COMMAND, "serve", "--afu", afu, "--socket", "s"});
    EXPECT_NE(server.receive(), "");
    const Result result = shell("caper run --server s -- $examples/neighbours 5");
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(result.output, AllOf(HasSubstr("context 4:"), HasSubstr("sums to 5000: correct")));
    EXPECT_THAT(result.errors,
                AllOf(HasSubstr("5,015 commands"), HasSubstr("share of a served card")));
  }
}

TEST_F(Serve, StatusListsAContextAndItsProgramLearnsOfTheServersDeath) {
  Child server(Arguments{CAPER_COMMAND, "serve", "--afu", "walk-rtl", "--socket", "s"});
  EXPECT_NE(server.receive(), "");
  const Result result = shell(
      "caper run -q --server s -- $examples/walk 1000000 & "
      "until caper status --server s | grep -E '^ +0 +[0-9]+  dedicated attached +[1-9]'; do kill "
      "-0 $! || break; done; "
      "kill -9 " +
      std::to_string(server.pid()) + "; wait $!");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.output, HasSubstr("attached"));
  EXPECT_THAT(result.errors, AllOf(HasSubstr("has gone"), HasSubstr("walk: Input/output error")));
}

TEST_F(Serve, RefusesInOneLine) {
  expect_refusal("caper serve --afu walk", "needs --afu SPEC and --socket PATH");
  expect_refusal("caper serve --afu wlak --socket s", "no AFU 'wlak'");
  expect_refusal("caper serve --afu walk --socket .", "not a socket");
  expect_refusal("caper status --server s", "no server listens at s");
  expect_refusal("caper run --server s -- true", "no server listens at s");
  expect_refusal("caper run --server s --chaos -- true", "give --chaos to `caper serve`");
  EXPECT_FALSE(fs::exists("s"));
}

}  // namespace
}  // namespace caper::tool::test
