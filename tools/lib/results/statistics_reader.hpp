// Reads a statistics file back, trusting nothing in it.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "host/base/files.hpp"
#include "psl_model/interface/parameters.hpp"

namespace caper::tool::results {

/// The fields that a report uses, each with its right type; optional ones that are absent are null.
/// Refuses anything else, calling it `name`.
nlohmann::json parse_statistics(std::string_view text, const std::string& name);

nlohmann::json read_statistics(const fs::path& file);

/// The numbers and switches of the statistics' `profile`.
psl::Parameters parameters_of(const nlohmann::json& profile);

}  // namespace caper::tool::results
