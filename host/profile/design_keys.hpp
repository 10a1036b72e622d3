// The keys of a profile that a design's own names complete: clock_mhz.CLOCK and caching.MASTER.
#pragma once

#include <toml++/toml.h>

#include <span>
#include <string>
#include <vector>

#include "psl_model/interface/axi.hpp"

namespace caper::profile {

/// False if it is no such key. Refuses a bad value, in a message that begins with `where`.
bool assign_design_value(psl::DesignSettings& settings, const std::string& key,
                         const toml::node& value, const std::string& where);

}  // namespace caper::profile
