// A test's own directory, and a shell in it with `caper` on the PATH.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "tools/lib/system/installation.hpp"
#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

struct Result {
  int status = 0;
  std::string output;
  std::string errors;
};

class Workspace : public testing::Test {
 protected:
  Workspace() {
    // The space and the quote keep every path honest.
    std::string name = testing::TempDir() + "caper's test XXXXXX";
    directory_ = fs::absolute(mkdtemp(name.data()));
    fs::current_path(directory_);
  }
  ~Workspace() override {
    std::error_code ignored;
    fs::current_path(before_, ignored);
    fs::remove_all(directory_, ignored);
  }

  static void write(const fs::path& file, std::string_view text) {
    fs::create_directories(fs::absolute(file).parent_path());
    write_file(file, text);
  }

  /// $probe, $scenario, $examples and $source name what tests use.
  static Result shell(const std::string& script) {
    const ProcessResult outcome =
        run_process({"env", "-u", "CAPER_AFU", "probe=" TEST_AFUS "/probe.afu",
                     "scenario=" SCENARIO, "examples=" EXAMPLES, "source=" SOURCE_TREE, "bash",
                     "-c", "PATH=$0:$PATH; ulimit -c 0; " + script + "\necho $? > .status",
                     fs::path(CAPER_COMMAND).parent_path()});
    return {std::stoi(read_file(".status")), outcome.output, outcome.errors};
  }

  static void expect_refusal(const std::string& script, const std::string& words) {
    const Result result = shell(script);
    EXPECT_EQ(result.status, 2) << script;
    EXPECT_THAT(result.errors, AllOf(testing::StartsWith("caper: "), HasSubstr(words))) << script;
    EXPECT_EQ(result.errors.find('\n'), result.errors.size() - 1) << result.errors;
  }

 private:
  fs::path before_ = fs::current_path();
  fs::path directory_;
};

template <typename Work>
std::string refusal_of(Work work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "(not refused)";
}

}  // namespace caper::tool::test
