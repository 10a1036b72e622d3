#include "tools/lib/build/verilator/generated_code.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/lib/system/installation.hpp"

namespace caper::tool::build {
namespace {

/// Older Verilators draw random initial values in the order of the variables, and a tracing twin
/// has more of those, so --wave would change what a seed means. This makes each draw follow from
/// its variable's name instead, as newer ones do by themselves.
std::string seeding_for(std::string_view line) {
  constexpr std::string_view kMember = "vlSelf->";
  // `vlSelf->name[i] = VL_RAND_RESET_I(8);` or `VL_RAND_RESET_W(512, vlSelf->name);`
  const std::string_view code = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  const std::size_t member = code.find(kMember);
  const bool draws = code.starts_with("VL_RAND_RESET_W(") ||
                     (member == 0 && code.find(" = VL_RAND_RESET_") != std::string_view::npos);
  if (!draws || !code.ends_with(");") || member == std::string_view::npos) return "";
  const std::string_view name = code.substr(member + kMember.size());
  return fmt::format("caper::rtl::seed_variable(vlSelf->name(), \"{}\");",
                     name.substr(0, name.find_first_of(" [.)")));
}

std::string with_held_assertions(std::string_view line) {
  constexpr std::string_view kAsking = "vlSymsp->_vm_contextp__->assert";
  std::string text;
  for (std::size_t at = 0; (at = line.find(kAsking)) != std::string_view::npos;) {
    text.append(line.substr(0, at))
        .append("caper::rtl::DesignContext::of(vlSymsp->_vm_contextp__).assert");
    line.remove_prefix(at + kAsking.size());
  }
  return text.append(line);
}

}  // namespace

std::string adapt_generated_code(std::string_view generated) {
  std::string text;
  bool is_cold = false;
  bool is_initial = false;
  while (!generated.empty()) {
    const std::string_view line = take_line(generated);
    if (!line.starts_with(' ') && line.ends_with('{')) {
      is_cold = line.starts_with("VL_ATTR_COLD");
      is_initial = line.find("__eval_initial") != std::string_view::npos;
    }
    if (is_cold) text += seeding_for(line);
    // The assertions of an initial block have no later time to be checked at.
    text += is_initial ? std::string(line) : with_held_assertions(line);
    text += '\n';
  }
  return text;
}

std::string as_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    literal += code < ' ' || letter == '"' || letter == '\\' ? fmt::format("\\{:03o}", code)
                                                             : std::string(1, letter);
  }
  return literal + '"';
}

}  // namespace caper::tool::build
