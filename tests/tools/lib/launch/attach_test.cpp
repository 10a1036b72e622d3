#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/tools/workspace.hpp"
#include "tools/benchmarks/child.hpp"

namespace caper::tool::test {
namespace {

using bench::Child;
using testing::StartsWith;

class Attach : public Workspace {
 protected:
  Attach() { EXPECT_EQ(target_process.receive(), "copied 0, counted 0"); }

  [[nodiscard]] std::string attach(const std::string& flags, const std::string& input = "") const {
    return fmt::format("printf '{}' | caper attach {} {}", input, target_process.pid(), flags);
  }
  [[nodiscard]] std::string walk(const std::string& flags) const {
    return attach("-q --next-offset 0 --value-offset 8 --value-size 4 --walk " + flags);
  }

  Child target_process{Arguments{ATTACH_TARGET}};
};

TEST_F(Attach, WalksALiveListWithEitherTwinFromAnyKindOfAddress) {
  for (const char* flags :
       {"'*head'", "nodes+0x630 --afu walk-rtl", "'*(nodes+1584)+16' --speed fast",
        "'**head+16' --afu walk-directed-rtl --chaos"}) {
    const Result result = shell(walk(flags));
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(result.output,
                testing::MatchesRegex(
                    "length: 100\nsum: 5050\nmodelled time: [0-9.]+ [um]s .[0-9]+ cycles.\n"))
        << flags;
  }
  EXPECT_THAT(shell(walk("0")).output, StartsWith("length: 0\nsum: 0\n"));
  EXPECT_THAT(shell(walk("'*head' --limit 2")).output, StartsWith("length: 2\nsum: 199\n"));
  const Result looping = shell(walk("loop"));
  EXPECT_THAT(looping.output, StartsWith("length: 3\nsum: 7\n"));
  EXPECT_THAT(looping.errors, HasSubstr("leads back"));
  const Result broken = shell(walk("broken"));
  EXPECT_EQ(broken.status, 1);
  EXPECT_THAT(broken.errors, HasSubstr("after 1 nodes the list leads to 0x1000"));
}

TEST_F(Attach, PlaysTheHostAndStoresOnlyWithWrite) {
  const Result refused = shell(attach("--afu memcopy-rtl --wed copy", "event\\nwait 8 1 1\\n"));
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.output, testing::MatchesRegex("fault 0x[0-9a-f]{16} store\n"));
  EXPECT_THAT(refused.errors, AllOf(HasSubstr("without --write"), HasSubstr("will not come")));
  EXPECT_EQ(target_process.ask("show"), "copied 0, counted 0");

  const Result result = shell(attach("--afu memcopy-rtl --write --stats s.json --wave w.fst",
                                     "\\xEF\\xBB\\xBF# a copy\\r\\nread 8\\r\\n\\r\\nwrite 0 copy "
                                     "# go\\rwait 0x8 0xFF 1\\nevent\\n  read\\t8\\nstats"));
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output,
              AllOf(StartsWith("0x0000000000000000\ninterrupt 1\n0x0000000000000001\ncycles="),
                    HasSubstr(" bytes_written=20064 ")));
  EXPECT_EQ(target_process.ask("show"), "copied 1, counted 0");
  EXPECT_EQ(nlohmann::json::parse(read_file("s.json"))["cards"][0]["bytes_written"], 20064);
  EXPECT_GT(fs::file_size("w.fst"), 1000);
  EXPECT_EQ(shell(fmt::format("echo read 8 | iconv -t UTF-16 | caper attach {} --afu walk",
                              target_process.pid()))
                .output,
            "0x0000000000000000\n");
}

TEST_F(Attach, AtomicsTakeStopTarget) {
  const std::string script =
      "write 0x100 source\\nwrite 0x108 totals\\nwrite 0x110 20000\\nevent\\n";
  const Result refused = shell(attach("--write --afu " HISTOGRAM_AFU, script));
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.errors, HasSubstr("--stop-target"));
  EXPECT_EQ(target_process.ask("show"), "copied 0, counted 0");
  EXPECT_EQ(shell(attach("--write --stop-target --afu " HISTOGRAM_AFU, script)).output,
            "interrupt 1\n");
  EXPECT_EQ(target_process.ask("show"), "copied 0, counted 20000");
}

TEST_F(Attach, SaysSoIfTheTargetExecsOrExitsInMidJob) {
  for (const char* fate : {"exec", "exit"}) {
    Child target(Arguments{ATTACH_TARGET});
    EXPECT_NE(target.receive(), "");
    Child caper(Arguments{"sh", "-c",
                          R"(exec "$0" attach $1 -q --write --afu walk-rtl --wed endless 2>errors)",
                          CAPER_COMMAND, std::to_string(target.pid())});
    EXPECT_EQ(caper.ask("read 8"), "0x0000000000000000");
    caper.send("wait 8 1 1");
    if (std::string_view(fate) == "exec") {
      target.send(fate);
    } else {
      target.end();
    }
    EXPECT_EQ(caper.end(), 1);
    EXPECT_THAT(read_file("errors"),
                AllOf(HasSubstr(fate), HasSubstr("in the middle of the AFU's work")));
    EXPECT_EQ(target.end(), 0);
  }
  EXPECT_EQ(shell(attach("--afu walk --wed endless --timeout 0.05", "event")).status, 124);
}

TEST_F(Attach, RefusesInOneLine) {
  expect_refusal("caper attach 4194305 --afu walk", "there is no process 4194305");
  expect_refusal("caper attach self --afu walk", "one process id");
  expect_refusal(attach(""), "one --afu");
  expect_refusal(attach("--walk 0"), "needs --next-offset");
  expect_refusal(attach("--afu walk --stop-target"), "need --write");
  expect_refusal(walk("haed"), "no symbol 'haed'");
  expect_refusal(walk("own"), "thread-local");
  expect_refusal(walk("'**broken'"), "at 0x1000, which the target can't read");
  expect_refusal(walk("head+"), "is not a number, symbol");
  expect_refusal(walk("'" + std::string(100, '(') + "'"), "up to 32 deep");
  for (const auto& [input, words] : {std::pair("\\nraed 8", "line 2: unknown command 'raed'"),
                                     {"read 4", "multiple of 8"},
                                     {"write 0", "`write OFFSET VALUE`"},
                                     {"write 0 0x10000000000000000", "not a number of 64 bits"},
                                     {"wait 8 1 2", "would never match"},
                                     {"%070000d", "up to 64 KiB"}}) {
    expect_refusal(attach("-q --afu walk", input), words);
  }
  ASSERT_EQ(shell("strip -o stripped " ATTACH_TARGET).status, 0);
  const Child stripped(Arguments{"./stripped"});
  EXPECT_NE(stripped.receive(), "");
  expect_refusal(fmt::format("caper attach {} --afu walk --wed head", stripped.pid()),
                 "is stripped");
}

TEST_F(Attach, AgreesWithCPythonAboutItsOwnTypesAndTraceback) {
  // A type has its size at 32 and its base at 256; a traceback its next at 16 and tb_lasti at 32.
  write("program.py", R"(
import ctypes, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1))  # PR_SET_PTRACER: anyone, despite Yama.
def tell(values): print(f"length: {len(values)}|sum: {sum(values)}|", flush=True)
def dive(depth): return dive(depth - 1) if depth else 1 / 0
try: dive(500)
except ZeroDivisionError as error: first = link = error.__traceback__
places = []
while link: places, link = places + [link.tb_lasti], link.tb_next
print(id(first))
tell(places)
tell([kind.__basicsize__ for kind in bool.__mro__])
sys.stdin.read()
)");
  const Child python(Arguments{PYTHON, "program.py"});
  const std::string traceback = python.receive();
  for (const std::string& flags :
       {traceback + " --next-offset 16 --value-offset 32 --value-size 4 --afu walk-rtl",
        std::string("PyBool_Type --next-offset 256 --value-offset 32")}) {
    const std::string report = python.receive();
    EXPECT_THAT(report, StartsWith("length: "));
    EXPECT_THAT(
        shell(fmt::format("caper attach {} --walk {} | tr '\\n' '|'", python.pid(), flags)).output,
        StartsWith(report));
  }
}

}  // namespace
}  // namespace caper::tool::test
