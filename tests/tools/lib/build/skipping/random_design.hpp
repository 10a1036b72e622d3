// Writes designs that are made of counters and of logic that uses them.
#pragma once

#include <fmt/format.h>

#include <array>
#include <string>

#include "psl_model/interface/random.hpp"

namespace caper::tool::test {

/// Each unit has a value `v`, and may raise ah_tbreq. An MMIO write to word 0 has a bit for each
/// unit that is to run, and one to another word gives them all new values and limits. A read
/// selects the unit that ah_mmdata follows.
class RandomDesign {
 public:
  static constexpr unsigned kUnits = 64;

  struct Kind {
    const char* name;
    bool skips;  ///< When it runs alone, with nothing to wait for.
    const char* logic;
  };

  // {A} and {B} are random expressions of the units before it, and {C} is a condition.
  static constexpr std::array<Kind, 27> kKinds{{
      {"free-running", true,
       "always @(posedge clk) if (load) v <= first; else if (on) v <= v + {K};"},
      {"time-out", true,
       "always @(posedge clk) begin if (load) v <= limit; else if (on && v != 0) v <= v - 1;"
       " hit <= on && v == 1; end"},
      {"prescaler", true,
       "always @(posedge clk) begin if (load) v <= 0; else if (on) v <= v >= limit ? 0 : v + 1;"
       " hit <= on && v == limit; end"},
      {"integer", true,
       "integer n; always @* v = n; always @(posedge clk) begin if (load) n <= -limit;"
       " else if (on) n <= n + {K}; hit <= on && n > -2 && n < 3; end"},
      {"deadline", true,
       "logic [63:0] now, began; always @* v = now; always @(posedge clk) begin now <= now + on;"
       " hit <= 0; if (load || now - began > limit) begin began <= now; hit <= on; end end"},
      {"gray code", true,
       "logic [31:0] n, gray, once; always @(posedge clk) begin n <= load ? first : n + on;"
       " gray <= n ^ n >> 1; once <= gray; v <= once; end"},
      {"struct", true,
       "struct packed {{ logic [20:0] a; logic [40:0] b; logic [12:0] c; logic [6:0] d; }} r, next;"
       " always @* begin next = r; if (on) begin next.b = r.b + 1; next.c = r.c - {K}; end"
       " if (load) next = {{first, first}}; v = r.b; end always @(posedge clk) begin r <= next;"
       " hit <= on && r.c == limit; end"},
      {"array", true,
       "logic [31:0] n[4]; always @* v = n[limit[1:0]]; always @(posedge clk)"
       " for (int i = 0; i < 4; i++) if (load) n[i] <= first; else if (on) n[i] <= n[i] + i;"},
      {"instance", true,
       "logic [63:0] n; counter counter (clk, load, on, first, n); always @* v = n;"
       " always @(posedge clk) hit <= on && n % 1000 == limit;"},
      {"arbiter", true,
       "logic [1:0] turn; always @(posedge clk) if (on) begin turn <= turn + 1;"
       " if (turn == 3) v <= v + 1; end"},
      {"falling edge", true, "always @(negedge clk) if (on) v <= v + {K};"},
      {"constant write", true,
       "logic [63:0] words[1024]; always @(posedge clk) begin if (on) words[limit[9:0]] <= first;"
       " v <= words[limit[9:0]]; end"},
      {"reset in a loop", true,
       "logic [31:0] words[256]; always @(posedge clk) begin v <= words[limit[7:0]];"
       " if (load) for (int i = 0; i < 256; i++) words[i] <= first + i; end"},
      {"clock from a counter", true,
       "logic [31:0] n; always @(posedge clk) n <= n + on; always @(posedge n[10]) v <= v * 3 + "
       "n;"},
      {"elements that feed each other", true,
       "logic [63:0] sums[2]; assign sums[0] = first, sums[1] = sums[0] + 9;"
       " always @(posedge clk) v <= sums[1];"},
      {"real", true,
       "logic [23:0] n; always @(posedge clk) begin n <= n + on;"
       " if (load) v <= $rtoi(n * 2.5); end"},
      {"port that is named as the model's root", true,
       "always @(posedge clk) v <= load ? 0 : v + on; match match (clk, v, limit, hit);"},
      {"lfsr", false,
       "logic [22:0] n; always @* v = n; always @(posedge clk) if (on) n <= {{n, ~(n[22] ^ "
       "n[17])}};"},
      {"time", false, "always @(posedge clk) hit <= on ? $time % 4096 < 4 : 0;"},
      {"random", false, "always @(posedge clk) if (on) hit <= $urandom % 4096 == 0;"},
      {"count in a memory", false,
       "logic [63:0] words[1024]; always @(posedge clk) begin"
       " if (on) words[limit[9:0]] <= words[limit[9:0]] + 1; if (load) v <= words[limit[9:0]]; "
       "end"},
      {"register", true, "always @(posedge clk) if (on) v <= {A};"},
      {"wires", true,
       "always @* v = on ? {A} : 0; always @(posedge clk) hit <= on && {C} && !seen;"
       " logic seen; always @(posedge clk) seen <= on && v > limit;"},
      {"capture", true, "always @(posedge clk) if (on) if ({C}) v <= {A};"},
      {"sum", true, "always @(posedge clk) if (on) v <= v + ({C} ? {A} : {B});"},
      {"change", true,
       "logic was; wire is = {C}; always @(posedge clk) begin if (on) was <= is;"
       " hit <= on && is != was; if (on && is != was) v <= $time; end"},
      {"divided clock", true,
       "logic [63:0] n; always @(posedge clk) if (on) n <= {A}; always @(posedge n[{K} + 3]) v <= "
       "v + 1;"},
  }};
  /// The kinds from here on use other units.
  static constexpr unsigned kFirstDependent = 21;

  explicit RandomDesign(std::uint64_t seed) : random_(seed) {}

  /// Unit i is of kind i, for as long as there are kinds.
  std::string text() {
    std::string units;
    for (unit_ = 0; unit_ < kUnits; ++unit_) units += unit();
    return fmt::format(R"(
module counter (input clk, load, on, input [63:0] first, output logic [63:0] n);
  /* verilator no_inline_module */
  logic [63:0] next;
  always_comb next = on ? n + 1 : n;
  always_ff @(posedge clk) n <= load ? first : next;
endmodule
module match (input clk, input [63:0] now, TOP, output logic hit);
  /* verilator no_inline_module */
  always_ff @(posedge clk) hit <= now == TOP + 1;
endmodule
module top (
`include "caper_psl_ports.svh"
);
  wire clk = ha_pclock, writes = ha_mmval && !ha_mmrnw;
  logic load;
  logic [63:0] running, data, hits;
  logic [64*{0}-1:0] values;
  logic [5:0] chosen;
  always @(posedge clk) begin
    if (writes && ha_mmad == 0) running <= ha_mmdata;
    if (writes && ha_mmad != 0) data <= ha_mmdata;
    load <= writes && ha_mmad != 0;
    if (ha_mmval && ha_mmrnw) chosen <= ha_mmad;
    ah_mmack <= ha_mmval;
    ah_mmdata <= values[64*chosen+:64];
    ah_tbreq <= |hits;
  end
  assign ah_mmdatapar = ~^ah_mmdata;
{1}endmodule
)",
                       kUnits, units);
  }

 private:
  template <std::size_t kCount>
  const char* any(const char* const (&choices)[kCount]) {
    return choices[random_.below(kCount)];
  }

  std::string unit() {
    const bool is_first = unit_ < kKinds.size();
    // Counters, and the logic that uses them, take turns.
    const std::size_t kind = is_first ? unit_
                             : unit_ % 3 == 0
                                 ? random_.below(9)
                                 : kFirstDependent + random_.below(kKinds.size() - kFirstDependent);
    std::uint64_t bits = is_first ? 24 + random_.below(41) : 2 + random_.below(63);
    // The first of each kind must be skipped, which a Gray code is not if it fills part of a word.
    if (is_first && kKinds[kind].name == std::string_view("gray code")) bits = 64;
    const std::string first = expression(3);
    const std::string second = expression(2);
    const std::string condition = comparison(2);
    return fmt::format(
        "  if (1) begin : u{0}\n    logic [{1}:0] v; logic hit; wire on = running[{0}];\n"
        "    wire [63:0] first = data[{2}] ? {{data, data}} >> {0} : -data[11:0];\n"
        "    wire [11:0] limit = data >> {2};\n    {3}\n"
        "    assign values[64*{0}+:64] = v, hits[{0}] = hit;\n  end\n",
        unit_, bits - 1, unit_ % 48,
        fmt::format(fmt::runtime(kKinds[kind].logic), fmt::arg("K", 1 + random_.below(4)),
                    fmt::arg("A", first), fmt::arg("B", second), fmt::arg("C", condition)));
  }

  std::string operand() {
    const std::uint64_t back = 1 + random_.below(3);
    const std::uint64_t choice = random_.below(8);
    if (back > unit_ || choice == 0) return "limit";
    if (choice == 1) return fmt::format("{}'d{}", 12 + random_.below(53), random_.below(4096));
    return fmt::format("u{}.v", unit_ - back);
  }

  std::string comparison(unsigned depth) {
    const std::string left = expression(depth);
    const std::string right = random_.below(2) == 0 ? operand() : expression(depth);
    const char* sign = any({"", "", "$signed"});
    return fmt::format("({0}({1}) {2} {0}({3}))", sign, left,
                       any({"==", "!=", "<", "<=", ">", ">="}), right);
  }

  std::string expression(unsigned depth) {
    if (depth == 0 || random_.below(4) == 0) return operand();
    const std::string left = expression(depth - 1);
    const std::string right = expression(depth - 1);
    const std::uint64_t small = 1 + random_.below(random_.below(2) == 0 ? 14 : 63);
    switch (random_.below(10)) {
      case 0:
        return fmt::format("({} {} {})", left, any({">>", ">>", "<<", "*", "/", "%"}), small);
      case 1:
        return fmt::format("{}'({})", small, left);
      case 2:
        return fmt::format("{{{}'({}), {}'({})}}", small, left, 1 + random_.below(40), right);
      case 3:
        return fmt::format("({}({}))", any({"~", "-", "^", "|", "!"}), left);
      case 4:
        return fmt::format("({} ? {} : {})", comparison(depth - 1), left, right);
      case 5:
        return fmt::format("64'($signed({}'({})))", small, left);
      case 6:
        return fmt::format("({} {} 64'h{:x})", left, any({"&", "|", "^"}),
                           random_.next() << small % 16);
      default:
        return fmt::format("({} {} {})", left, any({"+", "+", "-", "-", "&", "|", "^", "*"}),
                           right);
    }
  }

  psl::Random random_;
  unsigned unit_ = 0;
};

}  // namespace caper::tool::test
