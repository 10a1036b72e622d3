#include "tools/lib/recording/replay/replay.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <future>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "host/base/threads.hpp"
#include "host/runtime/simulation.hpp"
#include "tools/lib/recording/replay/fst_file.hpp"
#include "tools/lib/recording/replay/modules.hpp"
#include "tools/lib/recording/replay/player.hpp"
#include "tools/lib/results/figures.hpp"
#include "tools/lib/results/output_files.hpp"
#include "tools/lib/results/status_line.hpp"
#include "tools/lib/system/signal_sets.hpp"

namespace caper::tool::recording {
namespace {

constexpr int kStatusDiverged = 1;

/// With the stack that a card's thread has.
void on_card_thread(std::function<void()> work) {
  std::packaged_task<void()> task(std::move(work));
  const auto body = [](void* it) -> void* {
    // A listing ends quietly when its reader does.
    unblock_signal(SIGPIPE);
    (*static_cast<decltype(task)*>(it))();
    return nullptr;
  };
  pthread_join(start_card_thread(body, &task, runtime::Simulation::kStackBytes), nullptr);
  task.get_future().get();
}

/// The program's own status takes precedence over the simulation's, as in the run.
std::string to_string(const std::optional<Termination>& termination, int status) {
  if (!termination) return "the recording was cut short";
  if (termination->timed_out) return "the run then timed out";
  if (termination->signal == 0)
    return fmt::format("the run then ended with status {}",
                       termination->exit_code != 0 ? termination->exit_code : status);
  return fmt::format("the run was then killed by signal {} ({})", termination->signal,
                     ::strsignal(termination->signal));
}

/// Does the work in a child, whose statics and random numbers are its own. Gives its status.
int in_own_process(const std::function<int()>& work) {
  const pid_t child = ::fork();
  if (child < 0) refuse("can't start a process: {}", errno_text(errno));
  int status = kStatusRefused;
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      status = work();
    } catch (const std::exception& error) {
      say_on_one_line(error.what());
    }
    std::fflush(nullptr);
    ::_exit(status);
  }
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  results::clear_status_line();
  exit_by_signal(WTERMSIG(status));
}

bool is_drive(const psl::Module& module) {
  return module.class_name != nullptr && std::string_view(module.class_name) == "FlashController";
}

class Replay {
 public:
  Replay(const Recording& recording, const ReplayOptions& options)
      : recording_(recording), options_(options), modules_(modules_for(recording, options)) {
    const auto has_signals = [](const auto& card) { return card.second->records_waves; };
    if (options.wave && std::ranges::none_of(modules_, has_signals)) {
      refuse("--wave needs an AFU in RTL; a C++ AFU has no signals");
    }
    std::erase_if(modules_, [](const auto& card) {
      if (!is_drive(*card.second)) return false;
      say(fmt::format("card{} is left out: a drive's blocks are in its own file", card.first));
      return true;
    });
    if (modules_.empty()) refuse("no card is left to replay");
    std::map<int, std::size_t> places;
    std::map<unsigned, unsigned> power_ons;
    for (const auto& [number, stream] : recording.streams()) {
      if (!modules_.contains(stream.card)) continue;
      const auto [place, is_new] = places.try_emplace(stream.process, processes_.size());
      if (is_new) processes_.emplace_back();
      processes_[place->second].push_back({&stream, power_ons[stream.card]++});
    }
  }

  int run() {
    const results::StatusLine line(options_.quiet, [this] {
      return results::StatusSample{progress_.cycles, progress_.in_flight};
    });
    int status = 0;
    for (const std::vector<PowerOn>& process : processes_) {
      // The last needs no child, which keeps a debugger simple.
      const int its_own = &process == &processes_.back()
                              ? play_all(process)
                              : in_own_process([&] { return play_all(process); });
      if (progress_.stop_signal != 0) break;
      if (its_own != 0 && its_own != kStatusSimulationFailed) return its_own;
      status = std::max(status, its_own);
    }
    if (progress_.stop_signal != 0) {
      results::clear_status_line();
      exit_by_signal(progress_.stop_signal);
    }
    if (options_.to != psl::kNever) return status;
    recording_.require_undamaged();
    if (!options_.quiet || !recording_.termination())
      say(to_string(recording_.termination(), status));
    return status;
  }

 private:
  struct PowerOn {
    const Recording::Stream* stream;
    unsigned earlier;  ///< How many its card had before.
  };

  int play_all(const std::vector<PowerOn>& process) {
    for (const PowerOn& power_on : process) {
      bool same = true;
      on_card_thread([&] { same = play(*power_on.stream, power_on.earlier); });
      if (!same) return kStatusDiverged;
      if (progress_.stop_signal != 0) break;
    }
    for (const std::string& failure : failures_) say(failure);
    return failures_.empty() ? 0 : kStatusSimulationFailed;
  }

  /// False at a divergence.
  bool play(const Recording::Stream& stream, unsigned earlier) {
    const psl::Module& module = *modules_.at(stream.card);
    const std::string name =
        instrument::card_name(stream.card, recording_.afus().at(stream.card).is_twin);
    progress_.card = stream.card;
    if (stream.fast && recording_.afus().at(stream.card).rtl != (module.class_name == nullptr)) {
      refuse("{} was recorded at fast speed, which only a C++ AFU has", name);
    }
    psl::AfuOptions setup = stream.options;
    setup.plusargs = stream.plusargs;
    setup.design = &stream.design;
    setup.skips = options_.skips;
    std::string wave;
    if (options_.wave && module.records_waves) {
      wave = instrument::wave_file(results::wave_of_card(*options_.wave, stream.card), earlier);
      setup.wave_path = wave.c_str();
      setup.wave_from = options_.from.value_or(0);
      setup.wave_to = options_.to;
    }
    EntryReader entries(recording_, stream);
    std::unique_ptr<psl::AfuPort> afu(module.create(setup));
    const psl::Cycle list_from = options_.wave ? psl::kNever : options_.from.value_or(psl::kNever);
    const bool is_replaced = (options_.card ? 0 : stream.card) < options_.specs.size();
    const PlayOptions how{
        .name = name,
        .fast = stream.fast,
        .axi = module.axi,
        .list_from = list_from,
        .to = options_.to,
        .prefers_own_files = is_replaced,
        .ignores_ordering = !is_replaced && recording_.afus().at(stream.card).built_in};
    const PlaybackResult result = Player(entries, *afu, how, progress_).play();
    afu.reset();
    if (!wave.empty()) require_whole_fst(wave);
    report(name, stream, earlier, result, wave);
    if (result.truncated) recording_.require_undamaged();
    return !result.divergence;
  }

  void report(const std::string& name, const Recording::Stream& stream, unsigned earlier,
              const PlaybackResult& result, const std::string& wave) {
    const std::string which =
        recording_.streams().size() > recording_.afus().size()
            ? fmt::format("{}, power-on {}, in process {}", name, earlier + 1, stream.process)
            : name;
    if (const auto& divergence = result.divergence) {
      say(fmt::format("{}: first divergence in cycle {}, after {}\n  recorded: {}\n  replayed: {}",
                      which, divergence->cycle, results::counted(result.commands, "command"),
                      divergence->recorded, divergence->replayed));
      if (options_.specs.empty()) {
        say("  no other AFU was named, so this one may depend on more than its signals: on bytes "
            "that it never set, such as a struct's padding, or on files or the time");
      }
    } else if (!options_.quiet) {
      say(fmt::format("{}: the same as recorded for {}, {} and {}{}", which,
                      results::counted(result.cycles, "cycle"),
                      results::counted(result.commands, "command"),
                      results::counted(result.mmio_accesses, "MMIO access", "MMIO accesses"),
                      result.truncated ? "; there the card was cut off" : ""));
    }
    if (!wave.empty() && !options_.quiet) say("  waveform: " + wave);
    if (options_.from && result.cycles <= *options_.from) {
      say(fmt::format("{}: the window is empty: the replay ended at cycle {}, before it", which,
                      result.cycles));
    }
    if (!result.failure.empty()) {
      failures_.push_back(fmt::format("the simulation of {} failed: {}", name, result.failure));
    }
  }

  const Recording& recording_;
  const ReplayOptions& options_;
  std::map<unsigned, const psl::Module*> modules_;
  ReplayProgress& progress_ = install_signal_handlers();
  std::vector<std::vector<PowerOn>> processes_;
  Arguments failures_;
};

void check_choice(const Recording& recording, const ReplayOptions& options) {
  const std::string file = recording.path().string();
  if (recording.streams().empty()) {
    recording.require_undamaged();
    refuse("{} has nothing to replay: {}", file,
           recording.termination() ? "its program opened no card"
                                   : "it was cut short before any card");
  }
  if (options.card && !recording.afus().contains(*options.card)) {
    refuse("{} has no card{}", file, *options.card);
  }
  const std::size_t cards = options.card ? 1 : recording.afus().rbegin()->first + 1;
  if (options.specs.size() > cards) {
    refuse("--afu is given {} times, for {}", options.specs.size(),
           results::counted(cards, "card"));
  }
  const unsigned first = recording.afus().begin()->first;
  if (!options.card && !options.specs.empty() && options.specs.size() <= first) {
    refuse("the first card in {0} is card{1}; to replace its AFU, give --card {1}", file, first);
  }
  if (!options.wave) return;
  std::vector<fs::path> waves;
  std::map<unsigned, unsigned> power_ons;
  for (const auto& [number, stream] : recording.streams()) {
    if (stream.card != options.card.value_or(stream.card)) continue;
    require_writable(waves.emplace_back(instrument::wave_file(
        results::wave_of_card(*options.wave, stream.card), power_ons[stream.card]++)));
  }
  Arguments inputs = options.specs;
  inputs.push_back(options.file);
  results::require_distinct(waves, inputs);
}

}  // namespace

int replay(const ReplayOptions& options) {
  const Recording recording(options.file);
  check_choice(recording, options);
  // So that a crash of the AFU loses no line.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const int status = Replay(recording, options).run();
  if (std::ferror(stdout) != 0) refuse("can't write to standard output");
  return status;
}

}  // namespace caper::tool::recording
