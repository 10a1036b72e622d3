#pragma once

#include <string>
#include <string_view>

namespace caper::tool::build {

/// Makes a file of Verilator's C++ call the kit, for random initial values and for whether
/// assertions are checked yet.
std::string adapt_generated_code(std::string_view generated);

/// Goes before such files.
inline constexpr const char* kGeneratedCodePrelude = "#include \"afu/rtl/verilator/prelude.hpp\"\n";

/// As a string literal of C++.
std::string as_literal(std::string_view text);

}  // namespace caper::tool::build
