// The ports that make a module an AFU.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tools/lib/build/verilog/outline.hpp"

namespace caper::tool::build {

struct DeclaredPort {
  long bits = 0;
  bool input = false;
  bool output = false;
};
using DeclaredPorts = std::map<std::string, DeclaredPort, std::less<>>;

long count_psl_ports(const Names& names);

/// Refuses missing, mis-sized and reversed ports, naming each, from the header of the Verilated
/// class. Returns the inputs that aren't the PSL's, which stay at 0.
std::vector<std::string> check_ports(std::string_view verilated_header, const std::string& top);
std::vector<std::string> check_ports(DeclaredPorts declared, const std::string& top);

/// The C++ that defines CaperAdapter<Pins>, for CAPI 1.0 or 2.0 as the ports have it.
std::string psl_adapter_code(std::string_view verilated_header);
std::string psl_adapter_code(const DeclaredPorts& declared);

/// What a module with the ports of CAPI 2.0 must be linked with.
std::filesystem::path capi2_library();

/// The names of all ports that may be inputs, as members of that class.
std::vector<std::string> input_names(std::string_view verilated_header);

}  // namespace caper::tool::build
