// g++ 12 gets several forms of coroutine wrong, without a warning. An AFU would then read, write or
// free what its source says that it doesn't, so each such line is refused.
#pragma once

#include "tools/lib/build/build_directory.hpp"

namespace caper::tool::build {

class CoroutineCheck {
 public:
  /// Finds the compiler's faults by a small program. The answer is kept in the cache.
  CoroutineCheck(Arguments compiler, const std::string& identity, const BuildDirectory& directory);

  void check_source(std::string_view preprocessed) const;

  /// For the command that compiles a source. The dumps' names begin with `stem`.
  [[nodiscard]] Arguments dump_flags(const std::string& stem) const;
  void check_dumps(const std::string& stem) const;

 private:
  void refuse_any(std::vector<std::string> locations, std::string_view fault) const;

  Arguments compiler_;
  std::string faults_;  ///< A word for each.
};

/// For g++'s -wrapper: runs one of the compiler's programs with that check, and gives its status.
int run_checked_compiler(const Arguments& command);

}  // namespace caper::tool::build
