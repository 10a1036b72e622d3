// Forms of coroutine that can be told from their tokens. Each function takes preprocessed source,
// and gives a FILE:LINE for each use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace caper::tool::build {

/// A co_await after ?, && or ||.
std::vector<std::string> conditional_awaits(std::string_view source);

/// A `continue` in a `do` loop whose condition has a co_await.
std::vector<std::string> continues_before_awaits(std::string_view source);

/// A lambda with captures that is called where it stands, and whose task is not awaited there.
std::vector<std::string> tasks_of_temporary_lambdas(std::string_view source);

}  // namespace caper::tool::build
