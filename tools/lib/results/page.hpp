// The shell of a page that is one file and uses no network.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace caper::tool::results {

/// `script` names a file in share/caper/pages. It runs after Chart.js and page.js, which gives it
/// `data` as `page.data` and the means to show it. Any text is safe in `title` and `data`.
std::string html_page(std::string_view title, const nlohmann::ordered_json& data,
                      std::string_view script);

}  // namespace caper::tool::results
