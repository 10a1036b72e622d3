#include "tools/lib/build/vhdl/bench.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/base/refusal.hpp"

namespace caper::tool::build::vhdl {
namespace {

constexpr const char* kPackage = R"(library ieee; use ieee.std_logic_1164.all;
package caper_bench_pkg is
  subtype caper_levels_t is std_ulogic_vector({bits} - 1 downto 0);
  type caper_changed_t is array (0 to {inputs} - 1) of boolean;
  type caper_level_of_t is array (boolean) of std_ulogic;
  constant caper_level_of : caper_level_of_t := ('0', '1');
  constant caper_ps : time := 1 ps;
  procedure caper_share(levels : inout caper_levels_t; changed : inout caper_changed_t);
  attribute foreign of caper_share : procedure is "VHPIDIRECT {plugin} caper_share";
  impure function caper_next return integer;
  attribute foreign of caper_next : function is "VHPIDIRECT {plugin} caper_next";
  function caper_to_integer(bits : std_ulogic_vector; is_signed : boolean) return integer;
  function caper_to_levels(value : integer; size : natural) return std_ulogic_vector;
end;
library ieee; use ieee.numeric_std.all;
package body caper_bench_pkg is
  procedure caper_share(levels : inout caper_levels_t; changed : inout caper_changed_t) is begin end;
  impure function caper_next return integer is begin return -1; end;
  function caper_to_integer(bits : std_ulogic_vector; is_signed : boolean) return integer is begin
    if is_signed then return to_integer(signed(bits)); end if;
    return to_integer(unsigned(bits));
  end;
  function caper_to_levels(value : integer; size : natural) return std_ulogic_vector is
    constant bits : signed(31 downto 0) := to_signed(value, 32);
  begin
    return std_ulogic_vector(bits(size - 1 downto 0));
  end;
end;
use work.caper_bench_pkg.all;
)";

constexpr const char* kProcess = R"(caper_steps : process
  variable caper_levels : caper_levels_t := (others => '0');
  variable caper_changed : caper_changed_t;
  variable caper_action : integer;
  variable caper_end : natural;
begin
  caper_share(caper_levels, caper_changed);
  loop
    caper_action := caper_next;
    exit when caper_action < 0;
    if caper_action rem 2 /= 0 then
{data}    end if;
    if caper_action rem 4 >= 2 then
{clocks}    end if;
    wait for caper_action / 8 * caper_ps;
    if caper_action rem 8 >= 4 then
{outputs}    end if;
  end loop;
  -- Only an error stops a design that has clocks of its own, in any standard.
  caper_end := caper_action;
  wait;
end process;
caper_pins : if caper_has_wave generate
{copies}begin
{copying}end generate;
)";

std::string as_string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) literal.append(letter == '"' ? 2 : 1, letter);
  return literal + '"';
}

/// What a shell leaves of a value, such as `abc`, `1` or `0x10`, as the generic's type writes it.
std::string as_expression(const Declaration& generic, const std::string& value) {
  const std::string type = generic.subtype.substr(0, generic.subtype.find(' '));
  const bool is_vector = type.ends_with("_vector") || type.ends_with("signed");
  const bool is_binary = value.find_first_not_of("01") == std::string::npos;
  std::string text = value;
  if (type == "string") {
    const bool is_quoted = value.size() > 1 && value.starts_with('"') && value.ends_with('"');
    text = as_string_literal(is_quoted ? value.substr(1, value.size() - 2) : value);
  } else if (value.starts_with("0x")) {
    text = is_vector ? "x" + as_string_literal(value.substr(2)) : "16#" + value.substr(2) + "#";
  } else if (is_binary && is_vector) {
    text = as_string_literal(value);
  } else if (is_binary && value.size() == 1 && (type.ends_with("logic") || type == "bit")) {
    text = "'" + value + "'";
  } else if (is_binary && value.size() == 1 && type == "boolean") {
    text = value == "1" ? "true" : "false";
  }
  // A comment or an open string would swallow the mark.
  const Tokens tokens = tokenize(text + " ;");
  if (tokens.size() < 2 || std::ranges::find(tokens, ";") != tokens.end() - 1 ||
      text.find_first_of("\r\n") != std::string::npos) {
    refuse("'{}' is not a value for generic {}", value, generic.name);
  }
  return text;
}

std::string wrap(const Unit& top, const std::string& statements) {
  std::string text = top.context +
                     "\nlibrary ieee; use ieee.std_logic_1164.all;\n"
                     "entity caper_bench is generic (caper_has_wave : boolean := false); end;\n"
                     "architecture generated of caper_bench is\n";
  for (const Declaration& generic : top.generics)
    text += fmt::format("constant {} : {} := {};\n", generic.name, generic.subtype, generic.value);
  for (const Declaration& port : top.ports) {
    text += fmt::format("signal {} : {}{}{};\n", port.name, port.subtype,
                        port.value.empty() ? "" : " := ", port.value);
  }
  return text + "begin\n" + statements + "end;\n";
}

std::string instance(const Unit& top) {
  const auto map = [](const char* kind, const std::vector<Declaration>& list) {
    Arguments pairs;
    for (const Declaration& item : list) pairs.push_back(fmt::format("{0} => {0}", item.name));
    return list.empty() ? "" : fmt::format(" {} map (\n{})", kind, fmt::join(pairs, ",\n"));
  };
  return fmt::format("caper_top : entity work.{}{}{};\n", top.name, map("generic", top.generics),
                     map("port", top.ports));
}

std::string levels_of(const Signal& signal) {
  const std::uint32_t low = 8 * signal.offset;
  return signal.is_vector || signal.type == Signal::Type::Integer
             ? fmt::format("caper_levels({} downto {})", low + signal.pin.bits - 1, low)
             : fmt::format("caper_levels({})", low);
}

/// A vector goes an element at a time, which needs no name for its type, and only where it changed.
std::string driving(const Signal& signal) {
  const std::string& path = signal.path;
  const auto converted = [&](const std::string& level) {
    return signal.type == Signal::Type::Logic ? level
           : signal.type == Signal::Type::Bit ? "to_bit(" + level + ")"
                                              : level + " = '1'";
  };
  if (signal.type == Signal::Type::Integer) {
    return fmt::format("{} <= caper_to_integer({}, {});\n", path, levels_of(signal),
                       signal.is_signed);
  }
  if (!signal.is_vector) {
    return fmt::format("if caper_changed({}) then {} <= {}; end if;\n", signal.offset, path,
                       converted(levels_of(signal)));
  }
  const auto bytes = [&](unsigned first, unsigned count, unsigned bits) {
    if (count == 0 || bits == 0) return std::string();
    return fmt::format(
        "for caper_byte in {} to {} loop if caper_changed({} + caper_byte) then\n"
        "  for caper_bit in 8 * caper_byte to 8 * caper_byte + {} loop\n"
        "    {}({} {} caper_bit) <= {};\nend loop; end if; end loop;\n",
        first, first + count - 1, signal.offset, bits - 1, path, signal.right,
        signal.ascends ? '-' : '+',
        converted(fmt::format("caper_levels({} + caper_bit)", 8 * signal.offset)));
  };
  return bytes(0, signal.pin.bits / 8, 8) + bytes(signal.pin.bits / 8, 1, signal.pin.bits % 8);
}

std::string as_levels(const Signal& signal) {
  const std::string& path = signal.path;
  switch (signal.type) {
    case Signal::Type::Logic:
      return signal.is_vector ? "std_ulogic_vector(" + path + ")" : path;
    case Signal::Type::Bit:
      return signal.is_vector ? "to_stdulogicvector(bit_vector(" + path + "))"
                              : "to_stdulogic(" + path + ")";
    case Signal::Type::Boolean:
      return "caper_level_of(" + path + ")";
    default:
      return fmt::format("caper_to_levels(integer({}), {})", path, signal.pin.bits);
  }
}

}  // namespace

void set_generics(Unit& top, const Arguments& settings) {
  Arguments names;
  for (const Declaration& generic : top.generics) names.push_back(generic.name);
  for (const std::string& setting : settings) {
    const std::string name = setting.substr(0, setting.find('='));
    const auto generic = std::ranges::find(top.generics, lower_case(name), &Declaration::name);
    if (generic == top.generics.end()) {
      refuse("entity {} has no generic {}; it has {}", top.name, name,
             names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
    }
    generic->value = as_expression(*generic, setting.substr(name.size() + 1));
  }
  for (const Declaration& generic : top.generics) {
    if (generic.mode != "in") {
      refuse("generic {} of entity {} is not a constant; instantiate the entity in one of your own",
             generic.name, top.name);
    }
    if (generic.value.empty()) {
      refuse("generic {0} of entity {1} has no default; give it a value with -G {0}=VALUE",
             generic.name, top.name);
    }
  }
}

std::string ports_probe(const Unit& top, const std::vector<Signal>& asked) {
  std::string statements = "process begin\n";
  for (const Signal& signal : asked) {
    if (signal.type != Signal::Type::Integer) continue;
    statements += fmt::format(
        "report \"caper-range \" & integer'image(integer({0}'subtype'low)) & \" \" &"
        " integer'image(integer({0}'subtype'high));\n",
        signal.path);
  }
  return wrap(top, statements + "wait; end process;\n");
}

std::string hierarchy_probe(const Unit& top) {
  return wrap(top, "assert false report \"caper-elaborated\" severity failure;\n" + instance(top));
}

std::string bench(const Unit& top, const std::vector<Signal>& signals,
                  const rtl::ghdl::Shape& shape) {
  std::string data;
  std::string clocks;
  std::string outputs;
  std::string copies;
  std::string copying;
  for (const Signal& signal : signals) {
    if (signal.keeps_default) continue;
    if (signal.pin.is_input) {
      (signal.offset < shape.data_bytes ? data : clocks) += driving(signal);
    } else {
      outputs += fmt::format("{} := {};\n", levels_of(signal), as_levels(signal));
    }
    // GHDL's waveforms leave records and arrays out.
    if (signal.path.find_first_of(".(") == std::string::npos ||
        signal.path.find('\\') != std::string::npos)
      continue;
    const bool is_wide = signal.is_vector || signal.type == Signal::Type::Integer;
    copies += fmt::format("signal \\{}\\ : std_ulogic{};\n", signal.path,
                          is_wide ? fmt::format("_vector({} downto 0)", signal.pin.bits - 1) : "");
    copying += fmt::format("\\{}\\ <= {};\n", signal.path, as_levels(signal));
  }
  return fmt::format(kPackage, fmt::arg("bits", 8 * (shape.input_bytes + shape.output_bytes)),
                     fmt::arg("inputs", shape.input_bytes),
                     fmt::arg("plugin", fmt::format("/proc/self/fd/{}", rtl::ghdl::kPluginFd))) +
         wrap(top, fmt::format(kProcess, fmt::arg("data", data), fmt::arg("clocks", clocks),
                               fmt::arg("outputs", outputs), fmt::arg("copies", copies),
                               fmt::arg("copying", copying)) +
                       instance(top));
}

}  // namespace caper::tool::build::vhdl
