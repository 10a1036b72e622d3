// Every output is whole or the command fails, and none replaces an input.
#include <nlohmann/json.hpp>

#include "tests/tools/workspace.hpp"

namespace caper::tool::test {
namespace {

class Outputs : public Workspace {
 protected:
  static std::string copy_with(const std::string& flags) {
    return "caper run --afu memcopy " + flags + " -- \"$examples/memcopy\" 20000";
  }
};

TEST_F(Outputs, WhatCannotBePrintedFailsTheCommand) {
  ASSERT_EQ(shell(copy_with("--stats s.json")).status, 0);
  for (const std::string command : {"list", "--help", "profile show capi1", "info walk",
                                    "report s.json", "report s.json -o /dev/stdout"}) {
    expect_refusal("caper " + command + " > /dev/full", "can't write");
    expect_refusal("caper " + command + " >&-", "can't write");
  }
}

TEST_F(Outputs, AFullDiskFailsTheRun) {
  for (const std::string flag : {"--stats", "--report", "--trace", "--record"}) {
    const Result result = shell(copy_with("-q " + flag + " /dev/full"));
    EXPECT_EQ(result.status, 2) << flag;
    EXPECT_THAT(result.errors, HasSubstr("No space left")) << flag;
  }
}

TEST_F(Outputs, AWaveThatIsNotWholeFailsTheRun) {
  const std::string run = "caper run -q --afu \"$probe\" --wave w.fst ";
  const std::string long_run = run + "-- $scenario attach countdown=50000 event";
  ASSERT_EQ(shell(long_run).status, 0);
  const Result full =
      shell("(ulimit -f " + std::to_string(fs::file_size("w.fst") / 2048) + "; " + long_run + ")");
  EXPECT_EQ(full.status, 125);
  EXPECT_THAT(full.errors, HasSubstr("w.fst: File too large"));
  const std::string killed = "-- sh -c '$scenario attach countdown=2000 event raise=9; true'";
  EXPECT_EQ(shell("rm w.fst; " + run + killed).status, 2);
  EXPECT_EQ(shell("ln w.fst old; cp old copy;" + run + "--wave-cycles :500 " + killed).status, 0);
  EXPECT_EQ(read_file("old"), read_file("copy"));
}

TEST_F(Outputs, AFileThatCannotBeWrittenWholeKeepsItsOldContents) {
  write("page.html", "old");
  ASSERT_EQ(shell(copy_with("--stats s.json")).status, 0);
  expect_refusal("(ulimit -f 8; caper report s.json -o page.html)", "File too large");
  EXPECT_EQ(shell("cat page.html; ls -A | grep partial").output, "old");
}

TEST_F(Outputs, FilesAreWholeWhateverHappensToTheStreams) {
  for (const std::string streams : {"2>/dev/full", "2>&-", "2>&1 | true", ">&- 2>&- <&-"}) {
    shell("rm -f ?.json; " + copy_with("--stats s.json --trace t.json") + " " + streams);
    EXPECT_TRUE(nlohmann::json::accept(read_file("s.json"))) << streams;
    EXPECT_TRUE(nlohmann::json::accept(read_file("t.json"))) << streams;
  }
}

TEST_F(Outputs, TheSummaryDoesNotOverwriteStatisticsInTheSameLog) {
  shell("caper run --afu memcopy --stats /dev/stdout -- true > log 2>&1");
  const std::string log = read_file("log");
  EXPECT_TRUE(nlohmann::json::accept(log.substr(0, log.find("caper: ")))) << log;
  EXPECT_THAT(log, HasSubstr("wall clock"));
}

TEST_F(Outputs, AReplacedFileKeepsItsPermissionsAndItsLinks) {
  ASSERT_EQ(shell("ln -s real.json s.json; " + copy_with("--stats s.json") +
                  "; chmod 600 real.json; " + copy_with("--stats s.json"))
                .status,
            0);
  EXPECT_TRUE(fs::is_symlink("s.json"));
  EXPECT_EQ(fs::status("real.json").permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Outputs, NoneReplacesAnInputOrAnother) {
  write("data", "mine");
  write("job.hpp", "mine");
  shell("ln data hard; ln -s data soft; ln -s job.hpp header; ln -s later dangling");
  for (const std::string flag : {"--stats ", "--report ", "--trace ", "--record "}) {
    const std::string run = "caper run " + flag;
    for (const char* name : {"./data", "hard", "soft"})
      expect_refusal(run + name + " -- cat data", "would replace an input");
    expect_refusal(run + "data -- cat < soft", "standard input");
    expect_refusal(run + "log -- true > log", "standard output");
    expect_refusal(run + "header -- true", "a source file");
  }
  expect_refusal("caper run --stats later --trace dangling -- true", "two files");
  expect_refusal("caper run --stats data --trace hard -- true", "two files");
  expect_refusal("caper run --record /dev/stdout --trace /dev/fd/1 -- true", "two files");
  expect_refusal("caper run --stats data -- dd if=data", "would replace an input");
  expect_refusal("caper serve --afu walk --socket s --trace s", "two files");
  EXPECT_EQ(shell("caper run --stats made -- cp data made").status, 2);
  EXPECT_EQ(read_file("made"), "mine");
  EXPECT_EQ(read_file("data") + read_file("job.hpp"), "minemine");
  EXPECT_EQ(shell("caper run --stats /dev/null --trace /dev/null -- true").status, 0);
}

}  // namespace
}  // namespace caper::tool::test
