#include "run/run.hpp"

#include <sys/mman.h>
#include <sys/personality.h>

#include <cerrno>
#include <cstdlib>

#include "build/builder.hpp"
#include "run/report.hpp"
#include "runtime/error.hpp"
#include "runtime/unique_fd.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

using runtime::RunBlock;

/// A run block with no name in any file system, so that nothing is left however the run ends.
class SharedBlock {
 public:
  SharedBlock() {
    const std::string_view version = CAPER_VERSION;
    if (!file_ || ::ftruncate(file_.get(), sizeof(RunBlock)) != 0 ||
        ::pwrite(file_.get(), version.data(), version.size(), 0) < 0) {
      refuse("can't make shared memory: {}", runtime::errno_text(errno));
    }
    block_ = &runtime::map_run_block(path());
  }

  /// Through /proc, since a script may close inherited descriptors before it starts the program.
  [[nodiscard]] std::string path() const {
    // Padded, as the environment's length moves the program's stack.
    return fmt::format("/proc/{:/>7}/fd/{}", fs::read_symlink("/proc/self").string(), file_.get());
  }
  RunBlock& get() { return *block_; }

 private:
  runtime::UniqueFd file_{::memfd_create("caper-run", MFD_CLOEXEC)};
  RunBlock* block_ = nullptr;
};

fs::path wave_of_card(const fs::path& wave, std::size_t card) {
  fs::path file = fs::absolute(wave).lexically_normal();
  if (card != 0) file.replace_extension(fmt::format("card{}{}", card, file.extension().string()));
  return file;
}

void set_up(RunBlock& block, const RunOptions& options) {
  block.chosen_cards = static_cast<std::uint32_t>(options.specs.size());
  block.parameters = options.profile.parameters;
  block.logs_bursts = options.statistics.has_value();
  block.wave_from = options.wave_from;
  block.wave_to = options.wave_to;
  block.speed_is_chosen = options.speed_is_chosen;
  bool any_wave = false;
  for (std::size_t i = 0; i < options.specs.size(); ++i) {
    if (options.wave) require_writable(wave_of_card(*options.wave, i));
    const Verbosity verbosity = options.quiet ? Verbosity::Quiet : Verbosity::Normal;
    const fs::path module = module_for(options.specs[i], options.wave.has_value(), verbosity);
    block.cards[i].spec.assign(options.specs[i]);
    block.cards[i].module.assign(module.string());
    if (options.wave && runtime::load_module(module).records_waves) {
      block.cards[i].wave.assign(wave_of_card(*options.wave, i).string());
      any_wave = true;
    }
  }
  if (options.wave && !any_wave) refuse("--wave needs an --afu in RTL; a C++ AFU has no signals");
}

/// So that a binary linked to IBM's libcxl, or to its simulator's, gets Caper's.
void put_libcxl_first() {
  std::string search = library_directory().string();
  if (search.find_first_of(":;") != std::string::npos) return;
  const char* before = std::getenv("LD_LIBRARY_PATH");
  if (before != nullptr && *before != '\0') search += std::string(":") + before;
  ::setenv("LD_LIBRARY_PATH", search.c_str(), 1);
}

/// So that a program's buffers lie the same way in every run, and its counts repeat. Some
/// containers refuse, and then the model's own placing of pages has to do.
void turn_off_address_randomisation() {
  constexpr unsigned long kOnlyAsk = 0xFFFF'FFFF;
  const int persona = ::personality(kOnlyAsk);
  if (persona != -1) ::personality(static_cast<unsigned long>(persona) | ADDR_NO_RANDOMIZE);
}

bool save_statistics(const fs::path& file, const std::string& json) {
  try {
    replace_file(file, json);
    return true;
  } catch (const std::exception& error) {
    runtime::say(fmt::format("{}; the statistics were:\n{}", error.what(), json));
    return false;
  }
}

void warn_of_empty_window(const std::vector<CardReport>& cards, const RunOptions& options) {
  for (std::size_t i = 0; options.wave && i < cards.size(); ++i) {
    if (!cards[i].waves.empty() && cards[i].statistics.simulated_cycles <= options.wave_from) {
      runtime::say(
          fmt::format("card{}: the waveform is empty: the run ended at cycle {}, before "
                      "the window",
                      i, cards[i].statistics.simulated_cycles));
    }
  }
}

}  // namespace

int run(const RunOptions& options) {
  if (options.specs.size() > runtime::kMaxCards) {
    refuse("--afu may be given up to {} times", runtime::kMaxCards);
  }
  if (options.statistics) require_writable(*options.statistics);
  SharedBlock block;
  set_up(block.get(), options);
  ::setenv(runtime::kRunVariable, block.path().c_str(), 1);
  put_libcxl_first();
  turn_off_address_randomisation();
  const psl::Parameters& parameters = options.profile.parameters;
  if (parameters.chaos.any()) runtime::say(fmt::format("chaos, with seed {}", parameters.seed));

  const Ending ending = supervise(options.program, options.timeout, [&] {
    runtime::say(fmt::format("timed out after {} s",
                             options.timeout.value_or(std::chrono::seconds(0)).count()));
    print_activities(collect_reports(block.get(), options.specs));
  });

  const std::vector<CardReport> cards = collect_reports(block.get(), options.specs);
  const bool saved =
      !options.statistics ||
      save_statistics(*options.statistics, statistics_json(cards, options.profile, ending));
  if (!options.quiet) print_summary(cards, options.profile, ending);
  warn_of_empty_window(cards, options);
  print_failures(cards);
  if (parameters.chaos.any() &&
      (ending.timed_out || ending.signal != 0 || ending.exit_code != 0 || any_failed(cards))) {
    runtime::say(
        fmt::format("--seed {} makes the same choices again, and --chaos-except narrows down which "
                    "of them matters",
                    parameters.seed));
  }

  if (ending.timed_out) return kStatusTimedOut;
  if (ending.signal != 0) die_by(ending.signal);
  if (ending.exit_code != 0) return ending.exit_code;
  if (any_failed(cards)) return kStatusSimulationFailed;
  return saved ? 0 : kStatusRefused;
}

}  // namespace caper::tool
