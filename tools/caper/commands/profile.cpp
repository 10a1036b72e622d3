#include "host/base/refusal.hpp"
#include "tools/caper/card_flags.hpp"
#include "tools/caper/command_line.hpp"

namespace caper::tool::cli {
namespace {

int execute_profile(const CommandLine& line) {
  const Arguments words = line.words();
  if (words == Arguments{"list"} && !line.is_given("set")) {
    for (const profile::BuiltinProfile& profile : profile::builtin_profiles()) {
      fmt::print("{:<16}{}\n", profile.name, profile.about);
    }
    return 0;
  }
  if (words.empty() || words[0] != "show" || words.size() > 2) {
    refuse("the commands are `caper profile list` and `caper profile show NAME|F.toml`");
  }
  const std::string name = words.size() == 2 ? words[1] : profile::builtin_profiles()[0].name;
  fmt::print("{}", profile::profile_text(profile::load_profile(name, line.all("set"))));
  return 0;
}

}  // namespace

Command profile_command() {
  return {.name = "profile",
          .short_usage = "list | show NAME",
          .summary = "list the timing profiles, or print one",
          .usage = "list | show [NAME|F.toml] [--set KEY=VALUE]...",
          .about = "Lists the built-in profiles, or prints one as a file to start from.\n",
          .flags = {kSetFlag},
          .execute = execute_profile};
}

}  // namespace caper::tool::cli
