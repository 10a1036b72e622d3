// What `caper run`, `serve` and `attach` share: setting up their cards, and reporting on them.
#pragma once

#include <optional>

#include "host/base/shared_memory.hpp"
#include "host/profile/profile.hpp"
#include "host/runtime/card_config.hpp"
#include "tools/lib/launch/supervisor.hpp"
#include "tools/lib/launch/twin_options.hpp"
#include "tools/lib/recording/cycle_window.hpp"
#include "tools/lib/recording/write/collector.hpp"
#include "tools/lib/results/output_files.hpp"
#include "tools/lib/results/status_line.hpp"

namespace caper::tool::launch {

struct CardSetOptions {
  Arguments specs;
  std::optional<TwinOptions> twin;  ///< Of the first of them.
  std::string plusargs;             ///< Each ends with a line feed.
  std::optional<fs::path> wave;
  recording::CycleWindow wave_window;
  bool skips = true;
  std::optional<fs::path> trace;
  recording::CycleWindow trace_window;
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

std::vector<fs::path> outputs_of(const CardSetOptions& options);

/// A run block with no name in any file system, so that nothing is left however the run ends.
class CardSet {
 public:
  /// Builds what needs it.
  explicit CardSet(CardSetOptions options);

  /// For other processes to map the block by.
  [[nodiscard]] std::string block_name() const { return memory_.name(); }
  instrument::RunBlock& block() { return *block_; }
  /// For a card in this process, without its coherence bus.
  runtime::CardConfig config(unsigned index);

  [[nodiscard]] bool has_stuck_afu() const;
  void print_activities() const;
  /// Prints the summary and writes the statistics. Returns the exit status, unless it ends this
  /// process by the termination's signal.
  [[nodiscard]] int finish(const Termination& termination);

 private:
  /// `wave` is empty for none.
  void set_up_card(std::size_t index, const std::string& spec, const fs::path& wave);
  void set_up_twin(const TwinOptions& twin);
  [[nodiscard]] std::string why_settings_are_unfit() const;
  void start_collector();

  CardSetOptions options_;
  SharedMemory memory_ = SharedMemory::create(sizeof(instrument::RunBlock));
  instrument::RunBlock* block_ = reinterpret_cast<instrument::RunBlock*>(memory_.bytes().data());
  std::optional<recording::Collector> collector_;
  std::optional<results::StatusLine> status_line_;
};

}  // namespace caper::tool::launch
