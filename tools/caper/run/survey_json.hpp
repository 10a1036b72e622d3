#pragma once

#include <nlohmann/json.hpp>

#include "run/report.hpp"

namespace caper::tool {

/// Adds a card's `timeline`, `mappings`, `hot_lines` and `contended_lines`, if it was surveyed.
void add_surveys(nlohmann::ordered_json& entry, const CardReport& card);

}  // namespace caper::tool
