// g++ 12 moves each temporary of a statement with a co_await into the coroutine's frame, and makes
// it before the rest of the statement. Whether that does harm depends on types, so this reads what
// the compiler has made of the statement, from its dumps.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace caper::tool::build {

/// Each is a FILE:LINE.
struct BadTemporaries {
  /// Copied byte by byte into an aggregate, a lambda or the result of ?:, and so destroyed twice.
  std::vector<std::string> copied;
  /// Made, with side effects, although their branch of ?:, && or || may not be taken.
  std::vector<std::string> made_early;
};

/// From the output of -fdump-tree-original, and that of -fdump-tree-gimple-lineno for the lines.
BadTemporaries find_bad_temporaries(std::string_view original, std::string_view gimple);

}  // namespace caper::tool::build
