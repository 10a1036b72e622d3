// Verilator's messages, cut down to what bears on the AFU.
#pragma once

#include <string>

#include "tools/lib/build/verbosity.hpp"

namespace caper::tool::build {

/// Shows the first errors, then refuses with what can be done about them.
[[noreturn]] void refuse_design(const std::string& log, const std::string& advice_to_upgrade);

/// One line for each kind of warning that can mean different behaviour than in other tools.
void report_warnings(const std::string& log, Verbosity verbosity);

/// Prints the start of another program's output to stderr.
void show_excerpt(const std::string& log);

}  // namespace caper::tool::build
