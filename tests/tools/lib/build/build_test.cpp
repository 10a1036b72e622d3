#include "tests/tools/workspace.hpp"

namespace caper::tool::test {
namespace {

class Build : public Workspace {
 protected:
  /// The legacy AFU, edited by a sed script.
  static void write_afu(const std::string& edit) {
    ASSERT_EQ(shell("sed -e \"" + edit + "\" \"$source/tests/afus/legacy_afu.v\" > afu.v").status,
              0);
  }
};

TEST_F(Build, OrdersFilesFindsTheTopAndRebuildsOnlyOnAChange) {
  write_afu("s/64'h0000_0001_0001_0010/{z_pkg::Interrupts, 48'h0001_0000_0010}/");
  write("z_pkg.sv",
        "\xEF\xBB\xBFpackage z_pkg;\r\n`include \"n.svh\"\r\n"
        "localparam bit [15:0] Interrupts = `N + `MORE;\r\nendpackage\r\n");
  write("inc/n.svh", "`define N 30");
  write("bench.v", "module bench; afu a (); initial #5 $finish; endmodule");
  const std::string build = "caper build -o x.afu -Iinc -DMORE=4 *.v *.sv -- --unroll-count 80";
  const Result first = shell(build + " && caper info x.afu");
  EXPECT_THAT(first.errors, AllOf(HasSubstr("built x.afu"), Not(HasSubstr("warning"))));
  EXPECT_THAT(first.output, testing::ContainsRegex("top module +afu\n.*per process +34\n"));

  const auto written = fs::last_write_time("x.afu");
  EXPECT_EQ(shell("touch *.v; " + build).errors, "caper: x.afu is up to date\n");
  EXPECT_EQ(fs::last_write_time("x.afu"), written);

  write("inc/n.svh", "`define N 50");
  EXPECT_THAT(shell(build + " && caper info x.afu").output,
              testing::ContainsRegex("process +54\n"));
  EXPECT_THAT(shell("nm -D --defined-only x.afu | cut -d' ' -f3").output, "caper_afu_module\n");
}

TEST_F(Build, EachFolderKeepsItsOwnHeaderHoweverItWasSaved) {
  write_afu("s/64'h0000_0001_0001_0010/{16'(a::N + b::N + c::N), 48'h0001_0000_0010}/");
  for (const std::string name : {"a", "b"}) {
    write(name + "/p.sv", "package " + name + "; localparam N =\n`include \"n.vh\"\n; endpackage");
  }
  write("a/n.vh", "100");
  write("b/n.vh", "\xEF\xBB\xBF 20\r\n");
  write("c/p.sv",
        "package c; localparam N =\r`include \"m.vh\"\r+\r`include \"n.vh\"\r; endpackage");
  write("c/m.vh", "// old Mac\r1\r");
  write("c/n.vh", "2");
  ASSERT_EQ(shell("iconv -t UTF-16 afu.v > wide.v && rm afu.v").status, 0);
  EXPECT_THAT(shell("caper build -o x.afu wide.v */p.sv && caper info x.afu").output,
              testing::ContainsRegex("per process +123\n"));
  write("c/n.vh", "// old Mac\r2\r");
  expect_refusal("caper build -o x.afu wide.v */p.sv", "can't read c/n.vh; save it as UTF-8");
}

TEST_F(Build, OldKeywordsWaiversDpiAndDumpvarsWorkFromAnyDirectory) {
  write_afu(
      "s/64'h0000_0001_0001_0010/{count, 48'h0001_0000_0010}/; s/asked/bit/g; "
      "s/^endmodule/wire [15:0] count; outside o (count); endmodule/");
  write("outside.sv", R"(module outside (output logic [15:0] count);
    import "DPI-C" function shortint interrupts();
    initial begin count = interrupts(); $dumpfile("own.vcd"); $dumpvars; end
    endmodule)");
  write("dpi.c", "short interrupts(void) { return 77; }");
  write("a.vlt", "`verilator_config\nlint_off -rule ASSIGNDLY\n");
  const Result built = shell(
      "cc -fPIC -c dpi.c && caper build -q -o x.afu a.vlt afu.v -- +1364-2005ext+v -LDFLAGS dpi.o "
      "&& caper info x.afu");
  EXPECT_THAT(built.output, testing::ContainsRegex("per process +77\n")) << built.errors;
  const Result traced = shell(
      "mkdir far && (cd far && caper run -q --afu ../x.afu --wave w.fst -- \"$scenario\" open)");
  EXPECT_THAT(traced, testing::FieldsAre(0, "", Not(HasSubstr("dump call ignored"))));
}

TEST_F(Build, NamesEveryWrongPort) {
  write_afu(
      "s/, input .0:7. ha_croom//; s/.0:15. ah_cch/[0:7] ah_cch/; s/input .0:8. ha_rc/output [0:8] "
      "ha_rc/");
  expect_refusal("caper build -q -o x.afu afu.v",
                 "module afu: ah_cch is 8 bits wide, not 16; input ha_croom is missing; "
                 "ha_rcredits must be an input");
  write_afu("s/.0:511. ha_bwdata/[0:1023] ha_bwdata/");
  expect_refusal("caper build -q -o x.afu afu.v", "CAPI 2.0: ah_brdata is 512 bits wide, not 1024");
}

TEST_F(Build, AnErrorPointsAtTheUsersLineAndKeepsTheOldModule) {
  write_afu("20s/.*/this is not Verilog;/");
  write("x.afu", "earlier");
  const Result result = shell("caper build -o x.afu afu.v");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("afu.v:20:"), Not(HasSubstr("design.sv"))));
  EXPECT_EQ(read_file("x.afu"), "earlier");
}

TEST_F(Build, MixedAssignmentsAreNeverWaivedInSilence) {
  write_afu("s/^endmodule/assign first[0] = ha_jval; endmodule/");
  const Result refused = shell("caper build -o x.afu afu.v");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.errors, HasSubstr("both = and <="));
  const Result waived = shell("caper build -q -o x.afu afu.v -- -Wno-BLKANDNBLK");
  EXPECT_EQ(waived.status, 0);
  EXPECT_THAT(waived.errors, HasSubstr("BLKANDNBLK: it is waived"));
}

TEST_F(Build, AnAfuWithoutDedicatedModeIsRefusedInWords) {
  write_afu("s/0001_0001_0010/0001_0001_0004/");
  const Result result = shell("caper run --afu afu.v -- \"$scenario\" attach");
  EXPECT_EQ(result.status, 9);
  EXPECT_THAT(result.errors, HasSubstr("req_prog_model is 0x0004"));
}

TEST_F(Build, ARandomStateSparesExtraInputsAndEarlyChecksAndIsTheSameUnderWave) {
  shell(R"(sed -e 's/^    `include "caper_psl_ports.svh"/input [99:0] spare, input pair [2],\n&/' \
    -e 's/^endmodule/always @(posedge ha_pclock) if (spare != 0 || pair[1] || error != 0) $stop;\n&/' \
    -e 's/endmodule/word_t unread, kept; always @(posedge ha_pclock) begin unread <= ha_jea;\n&/' \
    -e 's/endmodule/if (ha_jval) $display("kept %x", kept); if (ha_rvalid) kept <= 0; end\n&/' \
    -e 's/resetting, deaf;/resetting, deaf = 0;/; s/] action;/] action = 0;/' \
    "$source/tests/afus/probe_afu.sv" > afu.sv)");
  const std::string run = "caper run --chaos --seed 1 --afu afu.sv -- \"$scenario\" attach ";
  const Result result = shell(run + "free");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(shell(run + "end=1 event free").errors, HasSubstr("$stop"));

  const auto kept = [](const std::string& flags) {
    return shell("caper run --chaos " + flags +
                 " --afu afu.sv -- \"$scenario\" open 2>&1 | grep -m1 kept")
        .output;
  };
  EXPECT_EQ(kept("--seed 1"), kept("--seed 1 --wave w.fst"));
  EXPECT_NE(kept("--seed 1"), kept("--seed 2"));
}

TEST_F(Build, TakesTheNewerVerilatorAndNamesTheCommandForOne) {
  const auto fake = [](const fs::path& file, const std::string& version) {
    write(file, "#!/bin/sh\n[ $1 = --version ] && echo Verilator " + version +
                    " && exit\n"
                    "case $1 in -E) cat afu.v ;; *) echo this is " +
                    version + " >&2; exit 1 ;; esac");
    fs::permissions(file, fs::perms::owner_all);
  };
  const auto errors = [](const std::string& chosen) {
    return shell("PATH=$PWD/bin:$PATH XDG_DATA_HOME=$PWD/data CAPER_VERILATOR=" + chosen +
                 " caper build -q -o x.afu afu.v")
        .errors;
  };
  write_afu("");
  fake("bin/verilator", "5.006");
  EXPECT_THAT(errors(""),
              testing::ContainsRegex("this is 5.006.*micromamba create .*/data/caper/verilator"));
  fake("data/caper/verilator/bin/verilator", "5.052");
  EXPECT_THAT(errors(""), AllOf(HasSubstr("this is 5.052"), Not(HasSubstr("micromamba"))));
  EXPECT_THAT(errors("verilator"), HasSubstr("this is 5.006"));
  fake("bin/verilator", "5.060");
  EXPECT_THAT(errors(""), HasSubstr("this is 5.060"));
}

TEST_F(Build, RefusesBadArgumentsInOneLine) {
  write("a.v", "module a; endmodule");
  write("notes.txt", "precious");
  write("empty.v", "");
  expect_refusal("caper build a.v", "-o X.afu");
  expect_refusal("caper build -o x.afu", "no RTL or C++ files");
  expect_refusal("caper build -o x.afu $'new\\nline.v'", "no such file: new?line.v");
  expect_refusal("caper build -o x.afu .", "is a directory");
  expect_refusal("caper build -o x.afu \"$probe\"", "not a text file");
  expect_refusal("caper build -o x.afu empty.v", "no module");
  expect_refusal("caper build -o x.afu a.v", "no module has the PSL's ports");
  expect_refusal("caper build -o x.afu -I nowhere a.v", "no such directory");
  expect_refusal("caper build -o x.afu -D '=1' a.v", "NAME=VALUE");
  expect_refusal("caper build -o x.afu --verilator ./none a.v", "can't run");
  expect_refusal("caper build -o x.afu --fast a.v", "fast");
  expect_refusal("caper build -o no/x.afu a.v", "can't write no/x.afu");
  expect_refusal("caper build -o a.v empty.v", "overwrite");
  expect_refusal("ln -s a.v link.afu; caper build -o link.afu a.v", "overwrite");
  expect_refusal("echo a.v > list.afu; caper build -o list.afu -f list.afu", "overwrite");
  expect_refusal("caper build -o notes.txt a.v", "overwrite");
  expect_refusal("truncate -s 300M big.v; caper build -o x.afu big.v", "limit of 256 MiB");
}

}  // namespace
}  // namespace caper::tool::test
