// The ports that make a module an AFU.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace caper::tool::build {

/// The module of a preprocessed design that has the PSL's ports and is inside no other such
/// module. If `wanted` isn't empty, it is only checked to exist.
std::string find_top(std::string_view source, const std::string& wanted);

/// Refuses missing, mis-sized and reversed ports, naming each, from the header of the Verilated
/// class. Returns the inputs that aren't the PSL's, which stay at 0.
std::vector<std::string> check_ports(std::string_view verilated_header, const std::string& top);

/// The names of all ports that may be inputs, as members of that class.
std::vector<std::string> input_names(std::string_view verilated_header);

}  // namespace caper::tool::build
