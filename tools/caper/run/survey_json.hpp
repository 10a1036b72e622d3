#pragma once

#include <nlohmann/json.hpp>

#include "run/report.hpp"

namespace caper::tool {

/// Adds a card's `timeline`, `mappings`, `hot_lines` and `contended_lines`, if its traffic was
/// counted.
void add_traffic(nlohmann::ordered_json& entry, const CardTotals& card);

}  // namespace caper::tool
