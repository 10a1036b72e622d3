#pragma once

// std::regex overflows the stack on a long argument.
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>
#include <optional>

#include "system/commands.hpp"

namespace caper::tool {

struct Flag {
  const char* names;
  const char* help;
  const char* value = nullptr;  ///< Null for a switch.
};

inline constexpr Flag kSetFlag{"set", "Change one value of the profile; may be repeated",
                               "KEY=VALUE"};

/// All that a command's help says. The manual page and completion are made from it.
struct Synopsis {
  struct Option {
    std::string letter;  ///< May be empty.
    std::string name;
    std::string help;
    std::string value;  ///< Empty for a switch.

    bool operator==(const Option&) const = default;
  };

  std::string usage;
  std::string about;
  std::vector<Option> options;
};

/// Asks a command, which must begin by parsing its arguments with a CommandLine.
Synopsis synopsis_of(int (*command)(const Arguments&));

class CommandLine {
 public:
  CommandLine(const std::string& command, const char* usage, const char* about,
              const std::vector<Flag>& flags);

  /// False if help was asked for.
  bool parse(const Arguments& arguments);

  /// For a switch.
  [[nodiscard]] bool has(const std::string& name) const {
    return is_given(name) && result_[name].as<bool>();
  }
  [[nodiscard]] bool is_given(const std::string& name) const { return result_.count(name) != 0; }
  [[nodiscard]] Arguments all(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> one(const std::string& name) const;
  [[nodiscard]] const Arguments& operands() const { return operands_; }
  /// For RTL, as in +gain=9. Only the commands that run cards tell them from their operands.
  [[nodiscard]] const Arguments& plusargs() const { return plusargs_; }
  [[nodiscard]] const Arguments& after_dashes() const { return after_dashes_; }
  /// The operands, and what follows the dashes.
  [[nodiscard]] Arguments words() const;

 private:
  void sort_operands();

  std::string command_;
  Synopsis synopsis_;
  cxxopts::Options options_;
  cxxopts::ParseResult result_;
  Arguments operands_;
  Arguments plusargs_;
  Arguments after_dashes_;
};

}  // namespace caper::tool
