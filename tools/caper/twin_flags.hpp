// The flags that choose a twin and its jobs, which `caper run` and `caper infer` share.
#pragma once

#include "tools/caper/command_line.hpp"
#include "tools/lib/launch/twin_options.hpp"

namespace caper::tool::cli {

/// `check` names the switch that compares the twins.
std::vector<Flag> with_twin_flags(std::vector<Flag> own, std::string_view check);
std::optional<launch::TwinOptions> read_twin(const CommandLine& line, const std::string& check);

}  // namespace caper::tool::cli
