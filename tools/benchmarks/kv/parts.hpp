#pragma once

#include <filesystem>

namespace caper::bench {

// Each says whether its targets were met. Files go in `folder`.
bool model_lookups();
bool model_flash(const std::filesystem::path& folder);
bool race_redis(const std::filesystem::path& folder);
bool scale_keys(const std::filesystem::path& folder);

}  // namespace caper::bench
