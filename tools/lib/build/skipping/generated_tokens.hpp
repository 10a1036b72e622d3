#pragma once

#include "tools/lib/build/token_list.hpp"

namespace caper::tool::build::skipping {

/// The tokens of C++ that Verilator wrote, without its comments and its code for VL_DEBUG. A
/// directive is one token.
TokenList read_tokens(std::string_view code);

bool is_name(std::string_view token);
/// Whether it is one of the names by which a function reaches its module and the model.
bool is_self(std::string_view token);

/// The text from the start of one view of a file to the end of another.
inline std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}

}  // namespace caper::tool::build::skipping
