// g++ 12 runs a co_await in the untaken branch of most uses of ?:, && and ||, without a warning. An
// AFU would then read and write what its source says that it doesn't.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace caper::tool {

/// The FILE:LINE of each co_await that follows one of those operators, in preprocessed source.
std::vector<std::string> conditional_awaits(std::string_view source);

/// Whether the compiler has that fault, as a small program shows. The answer is kept in the cache.
bool compiler_breaks_conditional_awaits();

}  // namespace caper::tool
