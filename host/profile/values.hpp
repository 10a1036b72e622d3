// A profile's values, to and from TOML's.
#pragma once

#include <toml++/toml.h>

#include <string>

#include "host/profile/keys.hpp"

namespace caper::profile {

/// Refuses a wrong type or an impossible value, in a message that begins with `where`.
void assign_value(psl::Parameters& parameters, const Key& key, const toml::node& value,
                  const std::string& where);

/// As it is written in a file, which is also JSON.
std::string value_text(const psl::Parameters& parameters, const Key& key);

}  // namespace caper::profile
