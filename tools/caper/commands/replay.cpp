#include "tools/lib/recording/replay/replay.hpp"
#include "host/base/refusal.hpp"
#include "tools/caper/card_flags.hpp"
#include "tools/caper/command_line.hpp"

namespace caper::tool::cli {
namespace {

int execute_replay(const CommandLine& line) {
  const Arguments files = line.words();
  if (files.size() != 1) refuse("`caper replay` takes one file, as written by --record");
  recording::ReplayOptions options{.file = files[0],
                                   .specs = line.all("afu"),
                                   .card = std::nullopt,
                                   .trust = line.has("trust"),
                                   .wave = read_wave(line),
                                   .from = read_number(line, "from"),
                                   .to = read_number(line, "to").value_or(psl::kNever),
                                   .skips = !line.has("no-skip"),
                                   .quiet = line.has("quiet")};
  if (const auto card = read_number(line, "card")) {
    if (*card >= instrument::kMaxCards) refuse("--card takes 0 to {}", instrument::kMaxCards - 1);
    options.card = static_cast<unsigned>(*card);
  }
  if (options.from > options.to) refuse("--from must be at most --to");
  return recording::replay(options);
}

}  // namespace

Command replay_command() {
  return {
      .name = "replay",
      .short_usage = "F [--afu SPEC] [--wave W.fst]",
      .summary = "repeat a recorded run, without its program",
      .usage = "F [--afu SPEC] [--wave W.fst] [--from CYCLE] [--to CYCLE]",
      .about =
          "Repeats what `--record F` kept, to the cycle, without the program. The exit status is 1 "
          "if "
          "an\n"
          "AFU does anything else than it did then, and 125 if the simulation fails as it did "
          "then.\n",
      .flags = {{"afu",
                 "Replay on this AFU, and report the first divergence; repeat it for more cards",
                 "SPEC"},
                {"card", "Replay this card only", "N"},
                {"trust",
                 "Build and run the AFU's copy in the recording, which is code like any other"},
                {"wave", "Record a waveform", "W.fst"},
                {"from", "Start the waveform here, or without --wave, list all signals from here",
                 "CYCLE"},
                {"to", "Stop after this cycle", "CYCLE"},
                {"no-skip", "Evaluate RTL in every cycle, also where it provably only waits"},
                {"q,quiet", "Show no progress or summary"}},
      .execute = execute_replay};
}

}  // namespace caper::tool::cli
