#pragma once

#include "host/base/words.hpp"

namespace caper::tool::build {

/// Verilator's -G takes no type. This takes those of `parameters` that are types in the header of
/// module `top`, and makes them its defaults.
void set_type_parameters(std::string& source, const std::string& top, Arguments& parameters);

}  // namespace caper::tool::build
