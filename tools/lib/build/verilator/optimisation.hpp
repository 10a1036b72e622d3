// The compiler's flags for a design's generated code.
#pragma once

#include <cstddef>
#include <cstdint>

#include "host/base/words.hpp"

namespace caper::tool::build {

/// The processors that a module must run on.
enum class Processors : std::uint8_t {
  Any,
  WithAvx2,  ///< Those of the level x86-64-v3.
};

/// The narrowest choice that this machine belongs to.
Processors processors_like_this();

struct Optimisation {
  Arguments flags;
  /// C++ for any one of the module's files, which has the loader refuse it on other processors.
  std::string requirement;
};

/// `command` is the rest of the compiler's command, in which the user may have named a processor.
Optimisation choose_optimisation(std::size_t code_bytes, Processors processors,
                                 const Arguments& command);

}  // namespace caper::tool::build
