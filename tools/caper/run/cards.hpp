// What `caper run`, `serve` and `attach` share: setting up their cards, and reporting on them.
#pragma once

#include <optional>

#include "collect/collector.hpp"
#include "host/base/shared_memory.hpp"
#include "host/profile/profile.hpp"
#include "host/runtime/card_config.hpp"
#include "run/cycle_window.hpp"
#include "run/live_line.hpp"
#include "run/supervisor.hpp"
#include "system/paths.hpp"

namespace caper::tool {

inline constexpr int kStatusJobFailed = 1;
inline constexpr int kStatusRefused = 2;
inline constexpr int kStatusTimedOut = 124;
inline constexpr int kStatusSimulationFailed = 125;

struct CardSetOptions {
  Arguments specs;
  std::string plusargs;  ///< Each ends with a line feed.
  std::optional<fs::path> wave;
  CycleWindow wave_window;
  std::optional<fs::path> trace;
  CycleWindow trace_window;
  std::optional<fs::path> recording;
  std::optional<fs::path> statistics;
  std::optional<fs::path> report;
  /// Where the program leaves, as JSON, what the statistics give as `model`.
  std::shared_ptr<SharedMemory> model;
  /// Further files of the run, which no output may replace.
  Arguments inputs;
  profile::Profile profile;
  bool speed_is_chosen = false;
  bool quiet = false;
  bool summarise = true;  ///< Unless quiet.
  /// The socket of the server that has them, in which case nothing is built.
  std::optional<fs::path> server;
};

fs::path wave_of_card(const fs::path& wave, std::size_t card);
std::vector<fs::path> outputs_of(const CardSetOptions& options);

/// A run block with no name in any file system, so that nothing is left however the run ends.
class CardSet {
 public:
  /// Builds what needs it.
  explicit CardSet(CardSetOptions options);

  /// For other processes to map the block by.
  [[nodiscard]] std::string block_name() const { return memory_.name(); }
  instrument::RunBlock& block() { return *block_; }
  /// For a card in this process, without its fabric.
  runtime::CardConfig config(unsigned index);

  [[nodiscard]] bool has_stuck_afu() const;
  void print_activities() const;
  /// Prints the summary and writes the statistics. Returns the exit status, unless it ends this
  /// process by the termination's signal.
  [[nodiscard]] int finish(const Termination& termination);

 private:
  void set_up_card(std::size_t index);
  void start_collector();

  CardSetOptions options_;
  SharedMemory memory_ = SharedMemory::create(sizeof(instrument::RunBlock));
  instrument::RunBlock* block_ = reinterpret_cast<instrument::RunBlock*>(memory_.bytes().data());
  std::optional<Collector> collector_;
  std::optional<StatusLine> status_line_;
};

}  // namespace caper::tool
