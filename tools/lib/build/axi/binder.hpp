#pragma once

#include <string_view>

#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/build/axi/choices.hpp"
#include "tools/lib/build/verbosity.hpp"

namespace caper::tool::build {

inline constexpr std::size_t kMostPins = 16384;

/// Finds the interfaces, clocks, resets and interrupts among a top module's pins. Refuses what is
/// wrong or ambiguous, and says what would settle it.
Binding bind_ports(const std::string& top, std::vector<Pin> pins, const Choices& choices);

/// Whether ports or fields of these names include an interface's VALID, as a top module's must.
bool names_an_interface(const std::vector<std::string>& names);

/// A few lines on what was bound and tied off, with the warnings. A cache can keep them.
std::string describe_binding(const Binding& binding);
/// Prints such lines. A quiet build shows only the warnings.
void print_binding(std::string_view description, Verbosity verbosity);

}  // namespace caper::tool::build
