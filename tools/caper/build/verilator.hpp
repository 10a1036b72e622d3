#pragma once

#include <string>

#include "build/recipe.hpp"
#include "build/sources.hpp"

namespace caper::tool {

/// The name of the Verilated class, and the start of its files' names.
inline constexpr const char* kClassName = "Vafu";

class Verilator {
 public:
  /// Refuses a program that is missing or too old.
  explicit Verilator(std::string program);

  [[nodiscard]] const std::string& program() const { return program_; }
  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] fs::path include_directory() const;
  /// Those that every design is translated with.
  [[nodiscard]] Arguments standard_flags() const;

  /// The whole design as one text, with includes and macros expanded.
  [[nodiscard]] std::string preprocess(const Design& design, const Sources& sources) const;

  /// Writes the design as C++ into `directory`, and returns the warnings.
  [[nodiscard]] std::string verilate(const Recipe& recipe, bool waves,
                                     const fs::path& directory) const;

 private:
  std::string program_;
  std::string version_;
};

}  // namespace caper::tool
