#pragma once

#include <string>
#include <string_view>

namespace caper::tool {

/// Older Verilators draw random initial values in the order of the variables, and a tracing twin
/// has more of those, so --wave would change what a seed means. This makes each draw in a
/// generated file follow from its variable's name instead, as newer ones do by themselves.
std::string with_named_draws(std::string_view generated);

}  // namespace caper::tool
