#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace caper::tool::results {

/// The HTML report, from the text of a statistics file.
std::string report_page(const std::string& statistics);

/// The same, from what parse_statistics() gives.
std::string page_of_statistics(nlohmann::json statistics);

}  // namespace caper::tool::results
