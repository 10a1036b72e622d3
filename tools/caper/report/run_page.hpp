#pragma once

#include <string>

namespace caper::tool {

/// The HTML report, from the text of a statistics file.
std::string report_page(const std::string& statistics);

}  // namespace caper::tool
