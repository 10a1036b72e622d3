#pragma once

#include "tools/lib/build/skipping/effects.hpp"

namespace caper::tool::build::skipping {

/// The second copies of the functions that use tracked variables, and of those that call them. A
/// copy does all that its original does, and also drives the TrendTracker.
class SymbolicCopies {
 public:
  SymbolicCopies(std::span<const SourceFile> files, const Effects& effects);

  /// What begins an original, so that an evaluation which starts there can go to the copy.
  [[nodiscard]] std::string entry_code(const Function& function) const;
  /// A source file with the copies of that file's functions, or nothing if there are none.
  [[nodiscard]] std::string code_for(const SourceFile& file) const;

 private:
  [[nodiscard]] std::string copy_of(const Function& function) const;

  const Effects& effects_;
  std::unordered_map<std::string_view, const Function*> copied_;
  std::unordered_map<std::string_view, std::vector<const Function*>> callers_;
};

}  // namespace caper::tool::build::skipping
