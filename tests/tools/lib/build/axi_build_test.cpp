#include "tests/tools/lib/build/rtl_workspace.hpp"
#include "tools/lib/build/verilog/top_module.hpp"

namespace caper::tool::test {
namespace {

class AxiBuild : public RtlWorkspace {
 protected:
  /// What the build says of a module with a stream, up to the compiler.
  static std::string bound(const std::string& verilator, const std::string& ports,
                           const std::string& body, const std::string& flags = "") {
    write("top.sv", "module top (input s_tvalid, input [7:0] s_tdata, output reg [7:0] q,\n" +
                        ports + ");\n" + body + "\nendmodule\n");
    return shell(verilator + "CXX=false caper build -o x.afu *.sv " + flags).errors;
  }
};

TEST_F(AxiBuild, StructsArraysInterfacesAndFieldsCarryTheirData) {
  write("ports.toml",
        "\xEF\xBB\xBF[parameters]\r\ncontrol.WIDTH = 64\r\nSCALE = 2\r\n[tie]\r\n"
        "'step[2]' = 3  # \xB5\r\n");
  const std::string build =
      "caper build -o x.afu \"$source/tests/afus/axi_port_styles.sv\" ports.toml -G SCALE=10 "
      "--tie register=1 && ";
  const std::string run = "timeout 60 caper run --quiet --afu x.afu -- '" PORT_STYLES_HOST "'";
  const std::string both = build + run;
  for (const std::string& verilator : kEachVerilator) {
    const Result result = shell(verilator + both);
    EXPECT_EQ(result.output, "1031 5 abcde 9 12345\n") << result.errors;
  }
  const std::string again = shell(build + "true").errors;
  EXPECT_THAT(again, AllOf(HasSubstr("reset (active low)"), Not(HasSubstr("translating"))));
  EXPECT_THAT(shell("rm ports.toml; " + std::string(run).insert(21, "--wave x.fst ")).output,
              "1031 5 abcde 9 12345\n");
}

TEST_F(AxiBuild, TheSourceTellsClocksAndResets) {
  write("cell.sv", R"(module cell_ (input c, r, input [7:0] d, output reg [7:0] q);
    always @(posedge c or posedge r) if (r) q <= 0; else q <= d; endmodule)");
  for (const std::string& verilator : kEachVerilator) {
    EXPECT_THAT(bound(verilator, "input beat, clear", "wire r = !clear; cell_ c (beat, r, 1, q);"),
                HasSubstr("clock      beat\n  reset      clear (active low)\n"));
    EXPECT_THAT(
        bound(verilator, "input clk, sck, run, rst, rst_n", R"(reg [7:0] a, b, c;
                  always @(posedge sck) a <= s_tdata;
                  always @(posedge clk) if (run) b <= a; else b <= 0;
                  always @(posedge clk) if (rst_n == 0) c <= c + 1; else c <= 0;
                  always @(posedge clk) if (rst) q <= 0; else q <= b + c;)"),
        AllOf(HasSubstr("clock      clk\n  reset      rst (active high), rst_n (active low)"),
              HasSubstr("sck=0, run=0")));
  }
  EXPECT_THAT(
      bound("", R"(input clk, (* X_INTERFACE_PARAMETER = "ASSOCIATED_BUSIF m:S, FREQ_HZ 1" *)
                input wire fast_clk)",
            ""),
      HasSubstr("on fast_clk"));
  EXPECT_THAT(bound("", "input aclk", "always @(posedge aclk) q <= #5 s_tdata;"),
              HasSubstr("top.sv:3: a path's delays add up to 5 ns"));
}

TEST_F(AxiBuild, OnlyTheModulesThatItUsesMustBeWhole) {
  write("bench.sv", "`include \"absent.svh\"\nmodule bench; top t (); endmodule");
  write("draft.sv", "module draft (input a); not yet written endmodule");
  write("tests.sv", "package tests; import absent_pkg::*; endpackage");
  for (const std::string& verilator : kEachVerilator) {
    EXPECT_THAT(bound(verilator, "input clk", ""), HasSubstr("false could not compile"));
    EXPECT_THAT(bound(verilator, "input clk", "fifo #(.N(2)) f[1:0] (.clk(clk));"),
                HasSubstr("no file defines the module fifo (top.sv:3)"));
  }
  EXPECT_THAT(bound("", "input ha_pclock", "", "--tie s_tvalid=1"), HasSubstr("don't apply"));
}

TEST_F(AxiBuild, ParametersReachTypesAndInterfaces) {
  write("a.sv", R"(interface axis #(W = 1); logic tvalid; logic [W-1:0] tdata;
      modport sink (input tvalid, tdata); endinterface
    module top #(parameter type beat_t = logic, N = logic) (input clk, beat_t a, axis.sink b, c[2]);
    endmodule)");
  write("z.sv",
        "package z; typedef struct packed { logic tvalid; logic [6:0] tdata; } t; endpackage");
  EXPECT_THAT(shell("CXX=false caper build -o x.afu *.sv -G beat_t=z::t -G '*.W=9' -Gb.W=5").errors,
              AllOf(HasSubstr("a: AXI4-Stream, 7-bit"), HasSubstr("b: AXI4-Stream, 5-bit"),
                    HasSubstr("c_1: AXI4-Stream, 9-bit")));
}

TEST(TopModule, IsTheOutermostWithAxiPorts) {
  const std::string design = R"(
    typedef struct packed { logic arvalid; } request_t;
    module inner (output m_arvalid); endmodule
    module outer (output request_t memory); inner i (); endmodule
    module tb_outer (output m_arvalid); outer o (); endmodule
    module board (input clk); outer o (); endmodule)";
  EXPECT_EQ(build::find_top(design, "").name, "outer");
  EXPECT_THAT(
      refusal_of([&] { build::find_top(design + " module io (input psel); endmodule", ""); }),
      HasSubstr("(outer, io); choose with `caper build --top`"));
}

}  // namespace
}  // namespace caper::tool::test
