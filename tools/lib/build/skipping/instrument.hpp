#pragma once

#include <optional>

#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/system/installation.hpp"
#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::build {

/// Prepares a Verilated model in `directory` for an rtl::SteadyState. It marks the effects and the
/// writes to memories in `files`, which are those for a cycle, without their extension. It returns
/// the names of new files, which seldom run. They describe the state, and hold the symbolic copies.
/// `has_own_code` says that the files also hold the user's C++, which can't be copied.
Arguments instrument_for_skipping(const fs::path& directory, const Arguments& files,
                                  const std::optional<Binding>& binding, bool has_own_code);

/// The archive with what those files call. It is part of the kit.
fs::path skipping_library();

}  // namespace caper::tool::build
