#include "tests/tools/workspace.hpp"

namespace caper::tool::test {
namespace {

class StatusLines : public Workspace {
 protected:
  /// A command stays in flight for a billion cycles. The run ends once the file `seen` exists.
  static constexpr const char* kRun =
      "caper run $FLAGS --no-skip --set translation.resident=touched "
      "--set translation.fault_ns=1e8 --set psl.clock_mhz=10000 --afu \"$probe\" -- "
      "sh -c '\"$scenario\" attach countdown=0xFFFFFFFFF address command=0x80E00 hang & "
      "for i in $(seq $TENTHS); do test -e seen && break; sleep 0.1; done; kill $!'";

  static std::string on_a_terminal(const std::string& settings, const std::string& rest = "") {
    write("run", kRun + rest);
    write("terminal.py", R"(import os, pty
def read(terminal):
    text = os.read(terminal, 4096)
    if b"1 command in flight" in text:
        open("seen", "w").close()
    return text
pty.spawn(["sh", "run"], read)
)");
    return shell("TERM=xterm " + settings + " " PYTHON " terminal.py").output;
  }
};

TEST_F(StatusLines, ATerminalGetsOneAndHasItsRowBackBeforeTheSummary) {
  EXPECT_THAT(
      on_a_terminal("TENTHS=600"),
      testing::ContainsRegex("caper: [0-9,]+ cycles, [0-9.,]+( million)? a second, 1 command "
                             "in flight.*\033\\[r.*caper: card0"));
}

TEST_F(StatusLines, APipeOrAQuietRunGetsNone) {
  for (const auto& [settings, rest] :
       {std::pair("", " 2>&1 | cat"), std::pair("", " | cat"), std::pair("FLAGS=-q", "")}) {
    EXPECT_THAT(on_a_terminal(std::string("TENTHS=15 ") + settings, rest),
                AllOf(Not(HasSubstr("\033")), Not(HasSubstr("a second"))));
  }
}

}  // namespace
}  // namespace caper::tool::test
