#include "cli/command_line.hpp"

#include <algorithm>

#include "system/refusal.hpp"

namespace caper::tool {

CommandLine::CommandLine(const std::string& command, const char* usage, const char* about,
                         const std::vector<Flag>& flags)
    : command_(command), options_("caper " + command, about) {
  options_.custom_help(usage).set_width(100);
  for (const Flag& flag : flags) {
    if (flag.value == nullptr) {
      options_.add_options()(flag.names, flag.help);
    } else {
      options_.add_options()(flag.names, flag.help, cxxopts::value<std::string>(), flag.value);
    }
  }
  options_.add_options()("h,help", "Show this help");
}

bool CommandLine::parse(const Arguments& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes != arguments.end()) after_dashes_.assign(dashes + 1, arguments.end());
  Arguments flags{command_};
  for (auto argument = arguments.begin(); argument != dashes; ++argument) {
    // cxxopts reads -DA=1 and -Ia/b as runs of one-letter flags.
    if (argument->size() > 2 && argument->starts_with('-') &&
        std::string_view("IDof").find((*argument)[1]) != std::string_view::npos) {
      append(flags, {argument->substr(0, 2), argument->substr(2)});
    } else {
      flags.push_back(*argument);
    }
  }
  try {
    result_ = options_.parse(static_cast<int>(flags.size()), to_argv(flags).data());
  } catch (const cxxopts::exceptions::exception& error) {
    const char* hint = command_ == "run" ? ", and put -- before the program"
                       : command_ == "build"
                           ? ", and put -- before flags for the compiler or Verilator"
                           : "";
    refuse("{}; see `caper {} --help`{}", error.what(), command_,
           dashes == arguments.end() ? hint : "");
  }
  if (has("help")) fmt::print("{}", options_.help());
  return !has("help");
}

Arguments CommandLine::all(const std::string& name) const {
  Arguments values;
  for (const cxxopts::KeyValue& given : result_.arguments()) {
    if (given.key() == name) values.push_back(given.value());
  }
  return values;
}

std::optional<std::string> CommandLine::one(const std::string& name) const {
  const Arguments values = all(name);
  if (values.size() > 1) refuse("--{} is given more than once", name);
  if (values.empty()) return std::nullopt;
  if (values[0].empty() || values[0].starts_with("--")) refuse("--{} needs a value", name);
  return values[0];
}

Arguments CommandLine::words() const {
  Arguments both = operands();
  append(both, after_dashes());
  return both;
}

}  // namespace caper::tool
