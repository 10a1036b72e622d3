#pragma once

#include "tools/lib/build/skipping/functions.hpp"

namespace caper::tool::build::skipping {

/// The expression that is exactly those tokens, kept in `storage`. Null if they are not understood,
/// or nest more than 2,000 deep.
Expression* parse_expression(const TokenList& tokens, std::size_t first, std::size_t end,
                             Variables& variables, std::deque<Expression>& storage);

}  // namespace caper::tool::build::skipping
