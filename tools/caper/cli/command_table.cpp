#include "cli/command_table.hpp"

#include <array>

#include "cli/arguments.hpp"
#include "cli/inspect.hpp"
#include "replay/command.hpp"
#include "report/command.hpp"
#include "sweep/command.hpp"

namespace caper::tool {
namespace {

template <auto kParse, auto kAct>
int parse_and_act(const Arguments& arguments) {
  const auto options = kParse(arguments);
  if (!options) return 0;
  if constexpr (std::is_void_v<decltype(kAct(*options))>) {
    kAct(*options);
    return 0;
  } else {
    return kAct(*options);
  }
}

int list_command(const Arguments& arguments) {
  if (parse_list(arguments)) list_builtins();
  return 0;
}

int profile_command(const Arguments& arguments) {
  if (const auto options = parse_profile_command(arguments)) show_profiles(options->shown);
  return 0;
}

constexpr std::array kCommands{
    Command{"new", "NAME --cpp|--rtl", "start a project: AFU, program and test",
            parse_and_act<parse_new, new_project>},
    Command{"build", "-o X.afu [OPTIONS] FILES...", "build C++ or RTL into a module",
            parse_and_act<parse_build, build>},
    Command{"run", "--afu SPEC [OPTIONS] -- PROGRAM ...", "run a program with that AFU",
            parse_and_act<parse_run, run>},
    Command{"infer", "MODEL.onnx --input NAME=F.npy ...", "run a model on the tensor accelerator",
            parse_and_act<parse_infer, run>},
    Command{"attach", "PID --afu SPEC [OPTIONS]", "lend a running process's memory to an AFU",
            parse_and_act<parse_attach, attach>},
    Command{"serve", "--afu SPEC --socket PATH", "run a card for programs to share",
            parse_and_act<parse_serve, serve>},
    Command{"status", "--server PATH", "list its contexts and their counts",
            parse_and_act<parse_status, show_status>},
    Command{"report", "STATS.json -o F.html", "show what limited a run", report_command},
    Command{"replay", "F [--afu SPEC] [--wave W.fst]", "repeat a recorded run, without its program",
            replay_command},
    Command{"sweep", "--set KEY=A,B,C ... -- PROGRAM ...", "run a program over a grid of settings",
            sweep_command},
    Command{"info", "SPEC", "show an AFU's descriptor", parse_and_act<parse_info, show_info>},
    Command{"list", "", "list the built-in AFUs", list_command},
    Command{"profile", "list | show NAME", "list the timing profiles, or print one",
            profile_command},
};

}  // namespace

std::span<const Command> command_table() { return kCommands; }

}  // namespace caper::tool
