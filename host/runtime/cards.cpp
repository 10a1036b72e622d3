#include "runtime/cards.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <list>
#include <sstream>

#include "runtime/error.hpp"
#include "runtime/module_loader.hpp"
#include "runtime/shared_fabric.hpp"
#include "runtime/signal_chain.hpp"

namespace caper::runtime {
namespace {

namespace fs = std::filesystem;

/// Which AFUs were chosen, and by whom.
struct Choice {
  std::vector<fs::path> modules;
  RunBlock* run = nullptr;
};

struct Process {
  std::mutex mutex;
  Choice choice;
  /// A forked child makes its own: the parent's may be locked, and lists the parent's cards.
  std::list<std::unique_ptr<psl::Fabric>> fabrics;
  psl::Fabric* fabric = nullptr;
  std::list<Card> cards;
  std::list<CardRecord> private_records;
};

// Apart from the list above, so that signal handlers can reach the cards without a lock.
std::array<std::atomic<Card*>, kMaxCards> running_cards{};

Process& process() {
  static auto* const instance = new Process;
  return *instance;
}

void stop_cards() {
  for (const std::atomic<Card*>& slot : running_cards) {
    if (Card* card = slot.load()) card->stop();
  }
}

void stop_cards_at_exit() {
  stop_cards();
  for (const std::atomic<Card*>& slot : running_cards) {
    if (Card* card = slot.load()) card->join();
  }
}

// exit() destroys its thread's thread_local objects before any static one, which an atexit
// handler can't promise: the program may construct statics after it has attached.
struct MainThreadExit {
  MainThreadExit() = default;
  MainThreadExit(const MainThreadExit&) = delete;
  MainThreadExit& operator=(const MainThreadExit&) = delete;
  ~MainThreadExit() { stop_cards_at_exit(); }
};

void forget_cards_in_child() {
  for (std::atomic<Card*>& slot : running_cards) {
    if (Card* card = slot.exchange(nullptr)) card->abandon();
  }
  process().fabric = nullptr;
  process().mutex.unlock();
}

__attribute__((constructor)) void watch_exit_and_fork() {
  if (gettid() == getpid()) {
    thread_local const MainThreadExit at_exit;
  }
  process();
  pthread_atfork([] { process().mutex.lock(); }, [] { process().mutex.unlock(); },
                 forget_cards_in_child);
}

fs::path builtin_directory() {
  Dl_info library{};
  ::dladdr(&running_cards, &library);
  return fs::weakly_canonical(library.dli_fname).parent_path() / "afu";
}

Choice read_choice() {
  Choice choice;
  if (const char* path = ::secure_getenv(kRunVariable)) {
    choice.run = &map_run_block(path);
    for (const CardSetup& setup : std::span(choice.run->cards).first(choice.run->card_count)) {
      choice.modules.emplace_back(setup.module.str());
    }
    return choice;
  }
  const char* chosen = ::secure_getenv("CAPER_AFU");
  std::istringstream specs(chosen != nullptr ? chosen : "");
  for (std::string spec; std::getline(specs, spec, ':');) {
    if (!spec.empty()) choice.modules.push_back(fs::absolute(find_afu(spec, builtin_directory())));
  }
  if (choice.modules.empty()) {
    throw Error(ENODEV,
                "no AFU is chosen: start this program with `caper run --afu SPEC -- PROGRAM`, or "
                "set CAPER_AFU to an .afu file or a name from `caper list`");
  }
  if (choice.modules.size() > kMaxCards) {
    throw Error(ENODEV, fmt::format("CAPER_AFU names more than {} cards", kMaxCards));
  }
  return choice;
}

const Choice& choice(Process& self) {
  if (self.choice.modules.empty()) self.choice = read_choice();
  return self.choice;
}

psl::Fabric& fabric(Process& self) {
  if (self.fabric == nullptr) {
    const bool alone = choice(self).modules.size() == 1;
    self.fabrics.push_back(alone ? std::make_unique<psl::Fabric>()
                                 : std::make_unique<SharedFabric>());
    self.fabric = self.fabrics.back().get();
  }
  return *self.fabric;
}

CardConfig configure(Process& self, unsigned index) {
  CardConfig config{.name = fmt::format("card{}", index),
                    .module = &load_module(choice(self).modules.at(index)),
                    .fabric = &fabric(self)};
  RunBlock* run = self.choice.run;
  if (run == nullptr) {
    config.record = &self.private_records.emplace_back();
    return config;
  }
  const std::uint32_t record = run->records_taken++;
  if (record >= RunBlock::kMaxRecords) {
    throw Error(ENOSPC, fmt::format("more than {} cards have been used under one `caper run`",
                                    RunBlock::kMaxRecords));
  }
  config.record = &run->records[record];
  config.record->card = index;
  config.parameters = run->parameters;
  // So that twin cards don't make the same choices, nor one seed's card 1 those of another's card
  // 0.
  config.parameters.seed += std::uint64_t{index} << 48;
  if (run->logs_bursts) config.bursts = &run->bursts;
  if (!run->cards[index].wave.str().empty()) {
    config.wave_setup = &run->cards[index];
    config.wave_from = run->wave_from;
    config.wave_to = run->wave_to;
    signal_chain::before_death(stop_cards);
  }
  return config;
}

}  // namespace

unsigned card_count() {
  const std::lock_guard lock(process().mutex);
  return static_cast<unsigned>(choice(process()).modules.size());
}

Card& card(unsigned index) {
  Process& self = process();
  const std::lock_guard lock(self.mutex);
  if (Card* running = running_cards.at(index).load()) return *running;
  Card& made = self.cards.emplace_back(configure(self, index));
  running_cards[index].store(&made);
  // For exit() from another thread. It comes after loading, to precede the module's destructors.
  std::atexit(stop_cards_at_exit);
  return made;
}

}  // namespace caper::runtime
