#include "tools/lib/build/verilator/ports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <sstream>

#include "host/base/refusal.hpp"

namespace caper::tool::build {
namespace {

struct Port {
  std::string_view name;
  long bits;
  bool optional = false;  ///< Reserved or unused, so some AFUs leave it out.
};

// clang-format off
constexpr auto kPorts = std::to_array<Port>({
    {"ha_pclock", 1},
    {"ah_cvalid", 1}, {"ah_ctag", 8}, {"ah_ctagpar", 1}, {"ah_com", 13}, {"ah_compar", 1},
    {"ah_cabt", 3}, {"ah_cea", 64}, {"ah_ceapar", 1}, {"ah_cch", 16}, {"ah_csize", 12},
    {"ha_croom", 8},
    {"ha_brvalid", 1}, {"ha_brtag", 8}, {"ha_brtagpar", 1}, {"ha_brad", 6}, {"ah_brlat", 4},
    {"ah_brdata", 512}, {"ah_brpar", 8},
    {"ha_bwvalid", 1}, {"ha_bwtag", 8}, {"ha_bwtagpar", 1}, {"ha_bwad", 6}, {"ha_bwdata", 512},
    {"ha_bwpar", 8},
    {"ha_rvalid", 1}, {"ha_rtag", 8}, {"ha_rtagpar", 1}, {"ha_response", 8}, {"ha_rcredits", 9},
    {"ha_rcachestate", 2, true}, {"ha_rcachepos", 13, true},
    {"ha_mmval", 1}, {"ha_mmcfg", 1}, {"ha_mmrnw", 1}, {"ha_mmdw", 1}, {"ha_mmad", 24},
    {"ha_mmadpar", 1}, {"ha_mmdata", 64}, {"ha_mmdatapar", 1}, {"ah_mmack", 1}, {"ah_mmdata", 64},
    {"ah_mmdatapar", 1},
    {"ha_jval", 1}, {"ha_jcom", 8}, {"ha_jcompar", 1}, {"ha_jea", 64}, {"ha_jeapar", 1},
    {"ah_jrunning", 1}, {"ah_jdone", 1}, {"ah_jcack", 1}, {"ah_jerror", 64},
    {"ah_jyield", 1, true}, {"ah_tbreq", 1}, {"ah_paren", 1},
});
// clang-format on

constexpr std::size_t kMostProblemsShown = 12;

/// From lines such as `VL_OUTW(&ah_brdata,511,0,16);`.
DeclaredPorts declared_ports(std::string_view header) {
  DeclaredPorts ports;
  std::istringstream lines{std::string(header)};
  for (std::string line; std::getline(lines, line);) {
    std::ranges::replace_if(line, [](char c) { return c == '(' || c == '&' || c == ','; }, ' ');
    std::istringstream fields(line);
    std::string macro;
    std::string name;
    long left = 0;
    long right = 0;
    if (!(fields >> macro >> name >> left >> right) || !macro.starts_with("VL_")) continue;
    // An array is `VL_IN8((&name)[4],0,0);`.
    ports[name.substr(0, name.find(')'))] = {.bits = std::abs(left - right) + 1,
                                             .input = macro.starts_with("VL_IN"),
                                             .output = macro.find("OUT") != std::string::npos};
  }
  return ports;
}

}  // namespace

long count_psl_ports(const Names& names) {
  return std::ranges::count_if(kPorts, [&](const Port& port) { return names.contains(port.name); });
}

std::vector<std::string> check_ports(std::string_view verilated_header, const std::string& top) {
  return check_ports(declared_ports(verilated_header), top);
}

std::vector<std::string> check_ports(DeclaredPorts declared, const std::string& top) {
  const auto data = declared.find("ha_bwdata");
  if (data != declared.end() && data->second.bits == 1024) {
    refuse("module {}: ha_bwdata has 1024 bits, as in CAPI 2.0; Caper's pins are CAPI 1.0's 512",
           top);
  }

  std::vector<std::string> problems;
  for (const Port& port : kPorts) {
    const auto found = declared.find(port.name);
    const bool input = port.name.starts_with("ha_");
    const char* direction = input ? "input" : "output";
    if (found == declared.end()) {
      if (!port.optional) problems.push_back(fmt::format("{} {} is missing", direction, port.name));
      continue;
    }
    if (found->second.bits != port.bits) {
      problems.push_back(
          fmt::format("{} is {} bits wide, not {}", port.name, found->second.bits, port.bits));
    } else if (!(input ? found->second.input : found->second.output)) {
      problems.push_back(fmt::format("{} must be an {}", port.name, direction));
    }
    declared.erase(found);
  }
  if (problems.size() > kMostProblemsShown) {
    const std::size_t more = problems.size() - kMostProblemsShown;
    problems.resize(kMostProblemsShown);
    problems.push_back(fmt::format("and {} more", more));
  }
  if (!problems.empty()) refuse("module {}: {}", top, fmt::join(problems, "; "));

  std::vector<std::string> extra_inputs;
  for (const auto& [name, port] : declared) {
    if (!port.output) extra_inputs.push_back(name);
  }
  return extra_inputs;
}

std::vector<std::string> input_names(std::string_view verilated_header) {
  std::vector<std::string> names;
  for (const auto& [name, port] : declared_ports(verilated_header)) {
    if (!port.output) names.push_back(name);
  }
  // Newer Verilators give an array as `VlUnpacked<CData, 2> &name;`, without its direction, and
  // an unpacked struct likewise.
  std::istringstream lines{std::string(verilated_header)};
  for (std::string line; std::getline(lines, line);) {
    const std::size_t reference = line.find(" &");
    const bool is_aggregate =
        std::min(line.find("VlUnpacked<"), line.find("__struct__")) < reference;
    if (is_aggregate && reference != std::string::npos) {
      names.push_back(line.substr(reference + 2, line.find(';', reference) - reference - 2));
    }
  }
  return names;
}

}  // namespace caper::tool::build
