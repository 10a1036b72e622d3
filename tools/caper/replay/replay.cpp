#include "replay/replay.hpp"

#include <csignal>
#include <cstring>
#include <future>

#include "replay/modules.hpp"
#include "replay/player.hpp"
#include "run/cards.hpp"
#include "run/figures.hpp"
#include "run/live_line.hpp"
#include "runtime/error.hpp"
#include "runtime/simulation.hpp"
#include "runtime/threads.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

using runtime::say;

constexpr int kStatusDiverged = 1;

Headway headway;

/// So that the waveform is whole, however this command is told to end.
void stop_at_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A second one ends an AFU that loops inside a cycle.
    const auto note = [](int number) {
      if (headway.stop_signal.exchange(number) != 0)
        std::signal(number, SIG_DFL), std::raise(number);
    };
    if (std::signal(signal, note) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

/// With the stack that a card's thread has.
void on_card_thread(std::function<void()> work) {
  std::packaged_task<void()> task(std::move(work));
  const auto body = [](void* it) -> void* {
    // A listing ends quietly when its reader does.
    sigset_t pipe;
    sigemptyset(&pipe);
    sigaddset(&pipe, SIGPIPE);
    pthread_sigmask(SIG_UNBLOCK, &pipe, nullptr);
    (*static_cast<decltype(task)*>(it))();
    return nullptr;
  };
  pthread_join(runtime::start_card_thread(body, &task, runtime::Simulation::kStackBytes), nullptr);
  task.get_future().get();
}

std::string words_for(const std::optional<Ending>& ending) {
  if (!ending) return "the recording was cut short";
  if (ending->timed_out) return "the run then timed out";
  if (ending->signal == 0)
    return fmt::format("the run then ended with status {}", ending->exit_code);
  return fmt::format("the run was then killed by signal {} ({})", ending->signal,
                     ::strsignal(ending->signal));
}

class Replay {
 public:
  Replay(const Recording& recording, const ReplayOptions& options)
      : recording_(recording), options_(options), modules_(modules_for(recording, options)) {
    const auto has_signals = [](const auto& card) { return card.second->records_waves; };
    if (options.wave && std::ranges::none_of(modules_, has_signals)) {
      refuse("--wave needs an AFU in RTL; a C++ AFU has no signals");
    }
  }

  int run() {
    for (const auto& [number, stream] : recording_.streams()) {
      if (!modules_.contains(stream.card)) continue;
      if (!play(stream)) return kStatusDiverged;
      if (headway.stop_signal != 0) return 0;
    }
    if (options_.to == psl::kNever) recording_.require_undamaged();
    if (options_.to == psl::kNever && (!options_.quiet || !recording_.ending())) {
      say(words_for(recording_.ending()));
    }
    for (const std::string& failure : failures_) say(failure);
    return failures_.empty() ? 0 : kStatusSimulationFailed;
  }

 private:
  /// False at a divergence.
  bool play(const Recording::Stream& stream) {
    const psl::Module& module = *modules_.at(stream.card);
    const std::string name = fmt::format("card{}", stream.card);
    const unsigned earlier = power_ons_[stream.card]++;
    if (module.class_name != nullptr && std::string_view(module.class_name) == "FlashController") {
      if (earlier == 0) say(name + " is left out: a drive's blocks are in its own file");
      return true;
    }
    if (stream.fast && recording_.afus().at(stream.card).rtl != (module.class_name == nullptr)) {
      refuse("{} was recorded at fast speed, which only a C++ AFU has", name);
    }
    psl::AfuOptions setup = stream.options;
    std::string wave;
    if (options_.wave && module.records_waves) {
      wave = runtime::wave_file(wave_of_card(*options_.wave, stream.card), earlier);
      setup.wave_path = wave.c_str();
      setup.wave_from = options_.from.value_or(0);
      setup.wave_to = options_.to;
    }
    EntryReader entries(recording_, stream);
    const std::unique_ptr<psl::AfuPort> afu(module.create(setup));
    const psl::Cycle list_from = options_.wave ? psl::kNever : options_.from.value_or(psl::kNever);
    const Played played =
        Player(entries, *afu, {name, stream.fast, list_from, options_.to}, headway).play();
    std::fflush(stdout);
    report(name, stream, played, wave);
    return !played.divergence;
  }

  void report(const std::string& name, const Recording::Stream& stream, const Played& played,
              const std::string& wave) {
    const std::string which = recording_.streams().size() > recording_.afus().size()
                                  ? fmt::format("{}, power-on {}, in process {}", name,
                                                power_ons_[stream.card], stream.process)
                                  : name;
    if (const auto& divergence = played.divergence) {
      say(fmt::format("{}: first divergence in cycle {}, after {}\n  recorded: {}\n  replayed: {}",
                      which, divergence->cycle, counted(played.commands, "command"),
                      divergence->recorded, divergence->replayed));
    } else if (!options_.quiet) {
      say(fmt::format("{}: the same as recorded for {}, {} and {}{}", which,
                      counted(played.cycles, "cycle"), counted(played.commands, "command"),
                      counted(played.mmio_accesses, "MMIO access", "MMIO accesses"),
                      played.cut_short ? "; there the card was cut off" : ""));
    }
    if (!wave.empty() && !options_.quiet) say("  waveform: " + wave);
    if (options_.from && played.cycles <= *options_.from) {
      say(fmt::format("{}: the window is empty: the replay ended at cycle {}, before it", which,
                      played.cycles));
    }
    if (!played.failure.empty()) {
      failures_.push_back(fmt::format("the simulation of {} failed: {}", name, played.failure));
    }
  }

  const Recording& recording_;
  const ReplayOptions& options_;
  std::map<unsigned, const psl::Module*> modules_;
  std::map<unsigned, unsigned> power_ons_;
  Arguments failures_;
};

void check_choice(const Recording& recording, const ReplayOptions& options) {
  const std::string file = recording.path().string();
  if (recording.streams().empty()) {
    recording.require_undamaged();
    refuse("{} has nothing to replay: {}", file,
           recording.ending() ? "its program opened no card" : "it was cut short before any card");
  }
  if (options.card && !recording.afus().contains(*options.card)) {
    refuse("{} has no card{}", file, *options.card);
  }
  const std::size_t cards = options.card ? 1 : recording.afus().size();
  if (options.specs.size() > cards) {
    refuse("--afu is given {} times, for {}", options.specs.size(), counted(cards, "card"));
  }
  if (!options.wave) return;
  require_writable(*options.wave);
  require_distinct({*options.wave, options.file});
}

}  // namespace

int replay(const ReplayOptions& options) {
  const Recording recording(options.file);
  check_choice(recording, options);
  Replay session(recording, options);
  stop_at_signals();
  int status = 0;
  {
    const LiveLine line(options.quiet, [] { return Pulse{headway.cycles, headway.in_flight}; });
    on_card_thread([&] { status = session.run(); });
  }
  if (headway.stop_signal != 0) die_by(headway.stop_signal);
  return status;
}

}  // namespace caper::tool
