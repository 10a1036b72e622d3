#include "cli/command_line.hpp"

#include <algorithm>

#include "system/refusal.hpp"

namespace caper::tool {
namespace {

/// No user can give it, as an argument ends at its first null.
constexpr std::string_view kAskForSynopsis{"\0synopsis", 9};

/// Thrown, so that nothing of the command runs.
struct SynopsisGiven : std::exception {
  explicit SynopsisGiven(Synopsis given) : synopsis(std::move(given)) {}
  Synopsis synopsis;
};

Synopsis::Option option_of(const Flag& flag) {
  const std::string names = flag.names;
  const bool has_letter = names.find(',') == 1;
  return {names.substr(0, has_letter ? 1 : 0), names.substr(has_letter ? 2 : 0), flag.help,
          flag.value != nullptr ? flag.value : ""};
}

}  // namespace

Synopsis synopsis_of(int (*command)(const Arguments&)) {
  try {
    command({std::string(kAskForSynopsis)});
  } catch (const SynopsisGiven& answer) {
    return answer.synopsis;
  }
  throw std::logic_error("a command has no CommandLine");
}

CommandLine::CommandLine(const std::string& command, const char* usage, const char* about,
                         const std::vector<Flag>& flags)
    : command_(command), synopsis_{usage, about, {}}, options_("caper " + command, about) {
  options_.custom_help(usage).set_width(100);
  for (const Flag& flag : flags) {
    synopsis_.options.push_back(option_of(flag));
    if (flag.value == nullptr) {
      options_.add_options()(flag.names, flag.help);
    } else {
      options_.add_options()(flag.names, flag.help, cxxopts::value<std::string>(), flag.value);
    }
  }
  options_.add_options()("h,help", "Show this help");
}

bool CommandLine::parse(const Arguments& arguments) {
  if (!arguments.empty() && arguments[0] == kAskForSynopsis) throw SynopsisGiven(synopsis_);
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
  sort_operands();
  if (has("help")) fmt::print("{}", options_.help());
  return !has("help");
}

void CommandLine::sort_operands() {
  const bool runs_program = command_ == "run" || command_ == "sweep";
  const bool runs_cards =
      runs_program || command_ == "serve" || command_ == "attach" || command_ == "infer";
  for (const std::string& word : result_.unmatched()) {
    const bool is_the_programs = runs_program && !operands_.empty();
    (runs_cards && word.starts_with('+') && !is_the_programs ? plusargs_ : operands_)
        .push_back(word);
  }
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
