#pragma once

#include <map>
#include <string>

#include "host/base/words.hpp"
#include "host/profile/builtin.hpp"
#include "psl_model/interface/parameters.hpp"

namespace caper::profile {

inline constexpr int kProfileFormat = 1;
inline constexpr std::size_t kMaxProfileBytes = 64 << 10;

struct Profile {
  /// A built-in name, or the file as the user gave it.
  std::string name;
  const BuiltinProfile* base = nullptr;
  psl::Parameters parameters;
  /// By key: where its value comes from.
  std::map<std::string, std::string> sources;
  /// The KEY=VALUE of each --set.
  Arguments settings;
};

/// Reads a built-in profile or a file, and then applies the settings. Refuses bad ones, calling
/// the settings by their `origin`.
Profile load_profile(const std::string& name_or_file, const Arguments& settings,
                     const char* origin = "--set");

/// The keys clock_mhz.CLOCK and caching.MASTER that are set, with their values as in a file.
std::map<std::string, std::string> design_values(const psl::DesignSettings& settings);

/// Names a setting that none of these designs has the clock or the master for, or is empty. An AFU
/// without AXI ports is null.
std::string why_unfit(const psl::DesignSettings& settings,
                      const std::vector<const psl::AxiLayout*>& designs);

/// As a file that load_profile() reads back to the same values.
std::string profile_text(const Profile& profile);

}  // namespace caper::profile
