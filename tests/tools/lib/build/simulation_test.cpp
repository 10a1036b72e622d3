// What ordinary RTL does, under each Verilator.
#include "tests/tools/lib/build/rtl_workspace.hpp"

namespace caper::tool::test {
namespace {

using Simulation = RtlWorkspace;

TEST_F(Simulation, FilesAndPlusargsReachTheDesignAndItsReplay) {
  write_part(R"(logic [15:0] rom[4]; logic [71:0] wide[2:3]; logic [2:0] sparse[int];
    reg [8*256:1] name = "wide.bin"; int gain = 1, file, number;
    initial begin
      assert ($value$plusargs("gain=%d", gain) != 2);
      $readmemh("table.hex", rom); $readmemb(name, wide, 3, 2); $readmemh("sparse.hex", sparse);
      file = $fopen("number.txt", "r"); void'($fscanf(file, "%d", number));
      $display("%0d %x%x %0x %0x %0d %0d", gain, rom[0], rom[3], wide[2], wide[3], sparse[256], number);
    end)",
             "rtl/part.sv");
  const std::string seen = "9 11114444 100000000000000001 2 5 77\n";
  for (const std::string& verilator : kEachVerilator) {
    write("rtl/table.hex", "1111 2222\n3333\n4444");
    write("rtl/wide.bin", "10 1" + std::string(67, '0') + "1");
    write("rtl/sparse.hex", "@100 5");
    write("rtl/number.txt", "77");
    ASSERT_THAT(shell(verilator + "caper build -q -o x.afu afu.v rtl/part.sv"),
                testing::FieldsAre(0, "", ""));
    EXPECT_THAT(shell("mkdir -p far; (cd far; caper run -q +gain=9 --record ../r --afu ../x.afu" +
                      kOpen + ")"),
                testing::FieldsAre(0, "", seen));

    write("rtl/table.hex", "1 2 3 4");
    EXPECT_THAT(shell("caper replay -q r"), testing::FieldsAre(0, "", seen));
    EXPECT_THAT(shell("caper replay -q r --afu x.afu").errors, HasSubstr("9 00010004"));
    for (const auto& [text, words] :
         {std::pair("1 2 3 4 5", "table.hex:1: address 4 is outside"),
          std::pair("1\n2, 3", "table.hex:2: '2,' is not a hexadecimal")}) {
      write("rtl/table.hex", text);
      EXPECT_THAT(shell("caper run -q --afu x.afu -- sh -c '\"$scenario\" open; true'"),
                  testing::FieldsAre(125, "", HasSubstr(words)));
    }
    ASSERT_EQ(shell("rm rtl/*.hex rtl/*.bin rtl/*.txt").status, 0);
    EXPECT_THAT(shell("caper run -q --afu x.afu -- sh -c '\"$scenario\" open; true'"),
                testing::FieldsAre(125, "", HasSubstr("$readmemh can't read 'table.hex'")));
    EXPECT_THAT(shell("rm x.afu; " + verilator + "caper replay -q --trust r"),
                testing::FieldsAre(0, "", seen));
  }
  expect_refusal("caper run --server s +gain=9 -- true", "give +gain=9 to `caper serve`");
}

TEST_F(Simulation, OnTwoThreadsADesignComputesPrintsAndFailsAsOnOne) {
  // Two blocks that are long enough for a thread each.
  write_part(R"(int n = 0, stop = 0, load = 0; logic [7:0] rom[4];
    initial begin void'($value$plusargs("stop=%d", stop)); void'($value$plusargs("load=%d", load)); end
    always @(posedge clock) n <= n + 1;
    for (genvar g = 0; g < 2; g++) begin : half
      logic [63:0] mix = g + 1, next;
      always @(posedge clock) begin
        next = mix;
        for (int i = 0; i < 60; i++) next = next * (2 * i + 3) ^ next >> 29;
        mix <= next;
        if (n == 50 + g) $display("%x", next);
        if (stop == g + 1 && n == 60) $fatal(1, "stop at %x", next);
        if (load == g + 1 && n == 60) $readmemh("absent.hex", rom);
      end
    end)");
  const auto run = [](const std::string& flags) {
    return shell("caper run -q " + flags + " -- sh -c '\"$scenario\" attach event; true'");
  };
  ASSERT_EQ(shell("caper build -q -o one.afu afu.v part.sv && "
                  "caper build -q -o two.afu afu.v part.sv -- --threads 2")
                .status,
            0);
  for (const std::string plusarg : {"", "+stop=1", "+stop=2", "+load=1", "+load=2"}) {
    ASSERT_EQ(shell("cp one.afu x.afu").status, 0);
    const Result one = run(plusarg + " --record r --afu x.afu");
    EXPECT_EQ(one.status, plusarg.empty() ? 0 : 125) << one.errors;
    EXPECT_THAT(one.errors, testing::ContainsRegex("[0-9a-f]{16}\n[0-9a-f]{16}\n"));
    ASSERT_EQ(shell("cp two.afu x.afu").status, 0);
    EXPECT_THAT(run(plusarg + " --afu x.afu"),
                testing::FieldsAre(one.status, one.output, one.errors));
    EXPECT_EQ(shell("caper replay r --afu two.afu").status, one.status);
  }
}

TEST_F(Simulation, AssertionsObeyTheDesignCoverageAddsUpAndALostWriteFails) {
  write_part(R"(int cycles = 0, log;
    initial begin
      if ($test$plusargs("off")) $assertoff;
      if ($test$plusargs("bad-start")) assert (cycles == 1);
      if ($test$plusargs("log")) begin log = $fopen("/dev/full", "w"); $fdisplay(log, "lost"); end
    end
    always @(posedge clock) begin
      cycles <= cycles + 1;
      if (cycles == 1 && $test$plusargs("on-again")) $asserton;
      assert (cycles < 0);
    end)");
  const auto run = [](const std::string& plusargs,
                      const std::string& program = "\"$scenario\" open") {
    return shell("caper run -q " + plusargs + " --afu x.afu -- sh -c '" + program + "; true'");
  };
  // The initial block runs once in each process.
  const auto starts = [] {
    return shell(
               R"(grep -aP 'part.sv\x01l\x023\x01.*\x01o\x02block' coverage.dat | awk '{print $NF}')")
        .output;
  };
  for (const std::string& verilator : kEachVerilator) {
    ASSERT_EQ(shell(verilator + "caper build -q -o x.afu afu.v -- --coverage-line").status, 0);
    for (const char* plusargs : {"", "+off +on-again"}) {
      EXPECT_THAT(run(plusargs), testing::FieldsAre(125, "", HasSubstr("part.sv:11")));
    }
    EXPECT_THAT(run("+bad-start"), testing::FieldsAre(125, "", HasSubstr("part.sv:5")));
    EXPECT_THAT(run("+off +log"), testing::FieldsAre(125, "", HasSubstr("/dev/full")));
    EXPECT_THAT(run("+off", "\"$scenario\" open; \"$scenario\" open"),
                testing::FieldsAre(0, "", ""));
    EXPECT_EQ(starts(), "2\n");
    EXPECT_EQ(run("+off").status, 0);
    EXPECT_EQ(starts(), "1\n");
    write("notes", "precious");
    EXPECT_EQ(run("+off +verilator+coverage+file+notes").status, 125);
    EXPECT_EQ(read_file("notes"), "precious");
  }
}

TEST_F(Simulation, ADelayThatMattersIsRefusedAtItsLine) {
  write("cells.sv", R"(`define LATE #1500
    module late #(parameter D = 2) (input i, output o); assign #D o = i; endmodule
    module flop (input c, d, output reg q); always @(posedge c) q <= #1 d; endmodule
    module bench; reg clock; always #5 clock = ~clock; always @(negedge clock) $stop; endmodule
    `timescale 1ps/1ps
    module fine (input i, output o); assign `LATE o = i; endmodule)");
  for (const std::string& verilator : kEachVerilator) {
    // It stops at the compiler, which these need not wait for.
    const auto errors = [&](const std::string& body) {
      write_part(
          "reg a = 0, b; wire w, i, o; parameter D = 1; always @(posedge clock) $write(a, b, "
          "w);\n" +
          body);
      return shell(verilator + "CXX=false caper build -q -o x.afu afu.v part.sv cells.sv").errors;
    };
    for (const char* body :
         {"always #1 a = ~a;",
          "initial forever #2 a = ~a;",
          "initial begin a = 0; #100 a = 1; end",
          "always @(posedge clock) a <= #(4 * D) go;",
          "always @(posedge clock) a = #1 go;",
          "/* verilator lint_off STMTDLY */ always @(posedge clock) #1 a <= go;",
          "wire #5 late = go;",
          "if (D == 1) assign #(1, 0.01us) w = go; else assign w = 0;",
          "assign #1 i = clock; flop f (i, go, w);",
          "wire #1 c = clock; assign i = c & go; always @(posedge i) a <= go;",
          "always @(posedge clock) a <= ~a; always @(posedge a) b <= #1 go;",
          "always @(negedge clock) a <= #3 go;",
          "always @(posedge clock) begin a <= #1 ~a; b <= #2 go; end flop f (a, b, w);",
          "always @(posedge clock) {a, b} <= #1 {~a, go}; assign #1 i = b; flop f (a, i, w);",
          "reg c; always @(posedge clock) begin a <= #1 ~a; b <= #2 go; end "
          "always @(posedge a) if (b) c <= #1 ~c; assign w = c;",
          "reg c; always @(posedge clock) begin a <= #1 ~a; b <= #2.5 ~b; end "
          "always @(posedge a) c <= #1 go; flop f (b, c, w);",
          "assign #3 w = go; always @(posedge clock or posedge w) if (w) a <= #3 0; else a <= #3 "
          "b;",
          "flop f (~clock, go, i); assign #1 w = i;",
          "assign #3 i = go; assign #3 w = i;",
          "always @(posedge clock) a <= #(go + 1) go;",
          "wire [4:0] c; for (genvar n = 0; n < 4; n++) assign #1 c[n+1] = c[n]; assign c[0] = go;",
          "wire [4:0] c; assign #1 c = {c[3:0], go};",
          "initial $assertoff(0, part);"}) {
      EXPECT_THAT(errors(body), testing::StartsWith("caper: part.sv:3: ")) << body;
    }
    EXPECT_THAT(errors(R"(always @(posedge clock) a <= #0.5 go;
      wire #0.25 net = ~a; wire g, x, y; function f(); if (g) return 0; return 1; endfunction
      nand #0.75 (g, net, go); always_comb b = f(); assign i = b;
      late #(0.25) u (.*); late #(0.25) v (.i(o), .o(x)); fine t (x, y);
      assign #0.5 w = y ? go : 1'bz;)"),
                testing::StartsWith(
                    "caper: part.sv:7: a path's delays add up to 4 ns here (0.5 ns at part.sv:3, "
                    "0.25 ns at part.sv:4, 0.75 ns at part.sv:5, 2 times 0.25 ns at cells.sv:2, "
                    "1.5 ns at cells.sv:6, 0.5 ns at part.sv:7)"));
    EXPECT_THAT(errors(R"(reg half = 0, quarter = 0;
      always @(posedge clock) begin half <= #1 ~half; a <= #1 go ^ b; end
      always @(posedge half) begin quarter <= #1 ~quarter; b <= #1 a ^ o; end
      assign #0.5 i = o; flop f (quarter, a ^ b ^ i, o); flop g (half, i, w);)"),
                HasSubstr("false could not compile"));
    EXPECT_THAT(errors(R"(always @(posedge clock) if (go) a <= #D go; else {a, b} <= #3.5ns 0;
      if (D == 2) assign #9 w = go; else and #0.4 (w, go, a);
      initial if (D > 3) #1 $finish;
      wire [8:0] stage, side, wide; wire [3:0] c; assign stage[0] = go, c[0] = go;
      flop pipeline[7:0] (clock, stage[7:0], stage[8:1]); late after (stage[8], o);
      for (genvar n = 0; n < 9; n++) begin assign #1 side[n] = go; late u (side[n], wide[n]); end
      for (genvar n = 0; n < 3; n++) assign #1 c[n+1] = c[n];
      reg on; always @* if (!clock) on <= #1 go; flop gated (clock & on, ^{wide, c, o}, i);
      case (D) 1: inner #(.N(2)) inner (); endcase endmodule
      package p; localparam M = 1; endpackage
      module inner import p::*; #(parameter N = M) ();)"),
                HasSubstr("false could not compile"));
  }
}

TEST_F(Simulation, WhatAnOldVerilatorRefusesOrGetsWrongHasTheRightValues) {
  write_part(R"(typedef struct packed { logic [3:0] count; logic odd; } pair_t;
    pair_t pair; logic [3:0] mixed, pulse; logic [7:0] many[200]; int cycles = 0; wire [3:0] old;
    logic [31:0] word = 32'h01020304, swapped; logic parity;
    initial begin
      void'($value$plusargs("word=%d", word));
      swapped = {<<4{word}};
      parity = (~(~word[5])) ^ (~((^word[14:11]) ^ (word[5:3] == 3'd1)));
      $display("%x %0d", swapped, parity);
    end
    assign pair.odd = pair.count[0];
    logic [3:0] first[2], second[2];
    always @(posedge clock) begin
      first[0] <= 0;
      second[0] <= 1;
      if (cycles > 0) first[0] <= cycles <= 9 ? 2 : 0;
      if (cycles > 0) second[0] <= 3;
      if (cycles == 4) $display("%0d %0d", first[0], second[0]);
    end
    legacy legacy (clock, old);
    always @(posedge clock) begin
      cycles <= cycles + 1;
      pair.count <= 4'(cycles);
      if (cycles == 0) mixed <= 1; else mixed = mixed + 2;
      pulse <= 0;
      pulse = 9;
      for (int i = 0; i < 200; i++) many[i] <= 8'(i + cycles);
    end
    always @(negedge clock) if (cycles == 4) $display("%0d %0d %0d %0d %0d %0d", pair, mixed, pulse, many[199], old, START);)");
  write("part.sv", "import p::*; " + read_file("part.sv"));
  write("legacy.v", R"(module legacy (clock, bit); input clock; output [3:0] bit; reg [3:0] bit = 2;
    always @(posedge clock) if (bit == 2) bit = 5; else bit <= bit + 1; endmodule)");
  write("p.sv", "package p; typedef enum {START = 144} job_t; endpackage");
  write("other.sv", "typedef enum {START, DONE} state_t;");
  const std::string run =
      std::string("caper build -q -o x.afu other.sv afu.v part.sv && caper run -q --afu x.afu") +
      kOpen;
  for (const std::string& verilator : kEachVerilator) {
    EXPECT_THAT(shell(verilator + run),
                testing::FieldsAre(0, "", "40302010 1\n7 7 0 202 8 144\n2 3\n"));
  }
}

}  // namespace
}  // namespace caper::tool::test
