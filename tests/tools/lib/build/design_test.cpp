#include "tools/lib/build/design.hpp"
#include "tools/lib/build/verilog/array_writes.hpp"

#include <fmt/core.h>

#include <random>

#include "tests/tools/workspace.hpp"
#include "tools/lib/build/file_list.hpp"
#include "tools/lib/build/verilog/outline.hpp"
#include "tools/lib/build/verilog/sources.hpp"
#include "tools/lib/build/verilog/top_module.hpp"

namespace caper::tool::test {
namespace {

using namespace build;

class FileLists : public Workspace {
 protected:
  static RtlDesign read(std::string_view text, const char* name = "list.f") {
    write(name, text);
    RtlDesign design;
    add_file_list(design, name);
    return design;
  }
};

TEST_F(FileLists, TakeWhatSimulatorsTake) {
  for (const char* file : {"a.v", "my rtl/b.sv", "inc/x.vh", "sim/c.v"}) write(file, "");
  write("sim/more.f", "c.v ../a.v");
  setenv("RTL", "my rtl", 1);
  const RtlDesign design = read(
      "// files\na.v # first\n\"my rtl/b.sv\" /* two\nlines */ +incdir+inc+sim -y ${RTL}\n"
      "+define+A+B=8'hFF -DC=1 --top-module t -F sim/more.f --unroll-count 9 -sv $(RTL)/b.sv");
  EXPECT_THAT(design.files,
              ElementsAre("a.v", "my rtl/b.sv", "sim/c.v", "sim/../a.v", "my rtl/b.sv"));
  EXPECT_THAT(design.include_directories, ElementsAre("inc", "sim", "my rtl"));
  EXPECT_THAT(design.defines, ElementsAre("A", "B=8'hFF", "C=1"));
  EXPECT_THAT(design.verilator_flags, ElementsAre("--unroll-count", "9", "-sv"));
  EXPECT_EQ(design.top, "t");
}

TEST_F(FileLists, ReadTheSameHoweverTheyWereSaved) {
  write("r/a.v", "");
  write("r/b.v", "");
  std::string utf16 = "\xFF\xFE";
  for (const char letter : std::string_view("r/a.v\r\nr/b.v\r\n")) utf16 += {letter, '\0'};
  for (const std::string& text :
       std::vector<std::string>{"\xEF\xBB\xBFr/a.v\r\nr/b.v\r\n", "// x\rr/a.v\rr/b.v",
                                "\tr\\a.v  \n\n\nr\\b.v\xC2\xA0", "r/a.v \\\nr/b.v", utf16}) {
    EXPECT_THAT(read(text).files, ElementsAre("r/a.v", "r/b.v"));
  }
}

TEST_F(FileLists, ErrorsNameTheFileTheLineAndTheCause) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"\n\ngone.v", "list.f:3: no such file: gone.v"},
      {"$NOT_SET_ANYWHERE/a.v", "list.f:1: the environment variable NOT_SET_ANYWHERE"},
      {"\n/* open", "list.f:2: this comment is never closed"},
      {"\"open\n\"", "list.f:1: this quote is never closed"},
      {"-f", "list.f:1: -f needs a value"},
      {"-f list.f", "includes itself"},
      {"a.vhd", "no such file: a.vhd"},
      {"--timing", "can't be used"}};
  for (const auto& test : cases) {
    EXPECT_THAT(refusal_of([&] { read(test.first); }), HasSubstr(test.second));
  }
}

TEST_F(FileLists, NestSixteenDeepAndNoDeeper) {
  write("a.v", "");
  write("1.f", "a.v");
  for (int i = 2; i <= 16; ++i) {
    const std::string inner = "-f " + std::to_string(i - 1) + ".f ";
    write(std::to_string(i) + ".f", fmt::format("{0}{0}{0}{0}", inner));
  }
  EXPECT_THAT(read("-f 15.f").files, ElementsAre("a.v"));
  EXPECT_THAT(refusal_of([] { read("-f 16.f"); }), HasSubstr("limit of 16"));
}

TEST(ArrayWrites, AreToldFromComparisons) {
  const auto edited = [](const std::string& source) {
    build::VerilogText text(source);
    build::separate_array_writes(text);
    return text.edited();
  };
  for (const char* same :
       {"x = c ? d : a[0] <= b;", "if (a[0] <= b) x <= 1;", "return a[0] <= b;",
        "case (1) a[0] <= b: x = 1; endcase", "property p; @(posedge c) a[0] <= b; endproperty"}) {
    EXPECT_EQ(edited(same), same);
  }
  EXPECT_THAT(edited("case (1) i == 2: a[i] <= b <= c; endcase"),
              testing::ContainsRegex("2: +begin +a.i. <= b <= c; +.c....; end +endcase"));
}

TEST(Scanners, EndOnAnyText) {
  const std::vector<std::string> pieces{"module", "package", "`define", "`include", "`line", "\"",
                                        "\\",     "/*",      "//",      "::",       "#",     "(",
                                        ";",      "$",       "${",      "'",        " ",     "\n"};
  std::mt19937 random(4);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (auto count = random() % 12; count > 0; --count) text += pieces[random() % pieces.size()];
    Outline outline;
    add_outline(outline, text);
    EXPECT_LE(outline.modules.size(), text.size() / 6) << text;
    refusal_of([&] { EXPECT_LE(split_list(text, "text").size(), text.size()) << text; });
  }
}

class SourceOrder : public Workspace {
 protected:
  static std::vector<std::string> order(std::vector<fs::path> files) {
    RtlDesign design;
    design.files = std::move(files);
    std::vector<std::string> names;
    for (const fs::path& file : resolve_sources(design, {"lib"}).files)
      names.push_back(file.filename());
    return names;
  }
};

TEST_F(SourceOrder, PackagesAndMacrosComeBeforeTheirUsers) {
  write("a.sv", "module a; `include \"uses.svh\" // import y::*;\nendmodule");
  write("uses.svh", "import x::*;");
  write("b.sv", "package x; localparam n = y::m + `WIDTH; endpackage");
  write("c.sv", "package automatic y; endpackage");
  write("d.sv", "`define WIDTH 8");
  EXPECT_THAT(order({"a.sv", "b.sv", "c.sv", "d.sv", "./a.sv"}),
              ElementsAre("c.sv", "d.sv", "b.sv", "a.sv"));
}

TEST_F(SourceOrder, AnIfdefSeesWhatItWouldInTheOrderGiven) {
  write("user.sv", "import p::*;");
  write("early.sv", "`define EARLY");
  write("p.sv", "package p; `ifdef EARLY `elsif LATE `endif endpackage");
  write("late.sv", "`define LATE");
  EXPECT_THAT(order({"user.sv", "early.sv", "p.sv", "late.sv"}),
              ElementsAre("early.sv", "p.sv", "user.sv", "late.sv"));
}

TEST_F(SourceOrder, WhatIsMissingIsFoundByName) {
  write("rtl/top.v", "module top; wire bench; near #(2) a (); far b (.bench(bench)); endmodule");
  write("rtl/near.v", "module near; endmodule");
  write("rtl/bench.v", "module bench; endmodule");
  write("lib/far.sv", "module far import p::*; (); endmodule");
  write("lib/p.sv", "package p; endpackage");
  EXPECT_THAT(order({"rtl/top.v"}), ElementsAre("top.v", "p.sv", "far.sv", "near.v"));
}

TEST(TopModule, IsTheOutermostWithThePslsPorts) {
  const std::string ports = " (ha_pclock, ah_cvalid, ha_jval, ah_jdone, ha_mmval); ";
  const std::string design = "module shell import p::*;" + ports + "endmodule\n" +
                             "module middle (); shell s (); endmodule\n" + "module mine" + ports +
                             "middle m (); endmodule\n" +
                             "module board (ha_pclock); mine m (); endmodule\n" +
                             "module unused (ha_pclock, ha_mmval); endmodule\n";
  EXPECT_EQ(find_top(design, "").name, "mine");
  EXPECT_EQ(find_top(design, "shell").name, "shell");
  EXPECT_THAT(refusal_of([&] { find_top(design, "typo"); }), HasSubstr("no module named 'typo'"));
  EXPECT_THAT(refusal_of([&] { find_top(design + "module twin" + ports + "endmodule", ""); }),
              HasSubstr("(mine, twin)"));
  EXPECT_THAT(refusal_of([] { find_top("module m (clk); endmodule", ""); }),
              HasSubstr("ha_pclock"));
}

}  // namespace
}  // namespace caper::tool::test
