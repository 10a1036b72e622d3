#pragma once

#include "tools/lib/build/verilog/outline.hpp"
#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::build {

/// Changes the source or the flags of a valid design that Verilator has refused, so that it is
/// accepted and means the same.
class Workarounds {
 public:
  Workarounds(std::string source, std::string top, Arguments flags, bool verilator_is_current);

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] const Arguments& flags() const { return flags_; }

  /// False if nothing is left to try against these errors.
  bool apply_next(const std::string& errors);

  /// Of the last errors and earlier ones, those that are the user's to fix.
  [[nodiscard]] std::string errors_to_show(const std::string& last) const;
  /// In the form of Verilator's.
  [[nodiscard]] const std::string& warnings() const { return warnings_; }

 private:
  bool drop_unused_modules();
  bool use_old_keywords(const std::string& errors);
  bool unroll_further(const std::string& errors);
  bool separate_assignments(const std::string& errors);
  bool waive_again();

  std::string source_;
  std::string top_;
  Arguments flags_;
  bool is_current_;
  /// The design as it was given, if it waives BLKANDNBLK.
  std::optional<std::pair<std::string, Arguments>> waiving_;
  Names tried_;
  // From before changes that may cause errors of their own.
  std::string keyword_errors_;
  std::string mixing_errors_;
  std::string warnings_;
};

}  // namespace caper::tool::build
