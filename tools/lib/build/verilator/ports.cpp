#include "tools/lib/build/verilator/ports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <sstream>

#include "host/base/refusal.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::build {
namespace {

struct Port {
  std::string name;
  long bits;
  bool optional = false;  ///< Reserved or unused, so some AFUs leave it out.
};

// clang-format off
std::vector<Port> capi1_ports() { return {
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
}; }

std::vector<Port> added_by_capi2() { return {
    {"ah_cpagesize", 4, true}, {"ha_rpagesize", 4, true}, {"ha_response_ext", 8, true},
    {"ha_rditag", 9}, {"ha_rditagpar", 1}, {"ha_reoa", 186, true},
}; }

/// `out` is "d0h_" or "d1h_", and `in` is "hd0_" or "hd1_".
std::vector<Port> dma_ports(const std::string& out, const std::string& in) { return {
    {out + "dvalid", 1}, {out + "req_utag", 10}, {out + "req_itag", 9}, {out + "dtype", 3},
    {out + "dsize", 10}, {out + "ddata", 1024}, {out + "datomic_op", 6}, {out + "datomic_le", 1},
    {in + "sent_utag_valid", 1}, {in + "sent_utag", 10}, {in + "sent_utag_sts", 3},
    {in + "cpl_valid", 1}, {in + "cpl_utag", 10}, {in + "cpl_type", 3}, {in + "cpl_size", 10},
    {in + "cpl_laddr", 7}, {in + "cpl_byte_count", 10}, {in + "cpl_data", 1024},
}; }
// clang-format on

long bits_of(const DeclaredPorts& declared, std::string_view name) {
  const auto found = declared.find(name);
  return found == declared.end() ? 0 : found->second.bits;
}

bool is_capi2(const DeclaredPorts& declared) { return bits_of(declared, "ha_bwdata") == 1024; }

std::vector<Port> expected_ports(const DeclaredPorts& declared) {
  std::vector<Port> ports = capi1_ports();
  if (!is_capi2(declared)) return ports;
  for (Port& port : ports) {
    if (port.bits == 512 || port.name == "ah_brpar" || port.name == "ha_bwpar") port.bits *= 2;
  }
  std::ranges::copy(added_by_capi2(), std::back_inserter(ports));
  for (const std::string index : {"0", "1"}) {
    std::vector<Port> dma = dma_ports("d" + index + "h_", "hd" + index + "_");
    // A DMA port may be left out, but only as a whole.
    if (std::ranges::none_of(dma, [&](const Port& port) { return declared.contains(port.name); }))
      continue;
    for (Port& port : dma) {
      // SNAP's has 7 bits, and that of IBM's simulator 10.
      if (port.name.ends_with("laddr") && bits_of(declared, port.name) == 10) port.bits = 10;
      ports.push_back(std::move(port));
    }
  }
  return ports;
}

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
  static const std::vector<Port> ports = capi1_ports();
  return std::ranges::count_if(ports, [&](const Port& port) { return names.contains(port.name); });
}

std::vector<std::string> check_ports(std::string_view verilated_header, const std::string& top) {
  return check_ports(declared_ports(verilated_header), top);
}

std::vector<std::string> check_ports(DeclaredPorts declared, const std::string& top) {
  const char* version = is_capi2(declared) ? ", whose ha_bwdata is that of CAPI 2.0" : "";
  std::vector<std::string> problems;
  for (const Port& port : expected_ports(declared)) {
    const auto found = declared.find(port.name);
    const bool input = port.name.starts_with('h');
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
  if (!problems.empty()) refuse("module {}{}: {}", top, version, fmt::join(problems, "; "));

  std::vector<std::string> extra_inputs;
  for (const auto& [name, port] : declared) {
    if (!port.output) extra_inputs.push_back(name);
  }
  return extra_inputs;
}

std::string psl_adapter_code(const DeclaredPorts& declared) {
  return fmt::format(
      "#include \"afu/rtl/{}/adapter.hpp\"\n"
      "template <typename Pins> using CaperAdapter = caper::rtl::{}<Pins>;\n",
      is_capi2(declared) ? "capi2" : "capi", is_capi2(declared) ? "capi2::Adapter" : "CapiAdapter");
}

std::string psl_adapter_code(std::string_view verilated_header) {
  return psl_adapter_code(declared_ports(verilated_header));
}

fs::path capi2_library() { return kit_directory() / "libcaper_capi2.a"; }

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
