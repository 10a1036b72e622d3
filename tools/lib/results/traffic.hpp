#pragma once

#include "tools/lib/results/summary.hpp"

namespace caper::tool::results {

/// Adds a card's `timeline`, `mappings`, `hot_lines` and `contended_lines`, if its traffic was
/// counted.
void add_traffic(CardResult& result, const CardTotals& card);

}  // namespace caper::tool::results
