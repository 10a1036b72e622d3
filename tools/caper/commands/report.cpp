#include <fmt/format.h>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "tools/caper/command_line.hpp"
#include "tools/lib/results/output_files.hpp"
#include "tools/lib/results/report_page.hpp"
#include "tools/lib/results/run_result.hpp"
#include "tools/lib/results/twin_result.hpp"
#include "tools/lib/results/verdict.hpp"

namespace caper::tool::cli {
namespace {

void print_verdict(const results::Verdict& verdict) {
  constexpr double kLeastShown = 0.005;
  fmt::print("  {}\n", verdict.sentence);
  if (!verdict.advice.empty()) fmt::print("  Try: {}\n", verdict.advice);
  if (!verdict.trial.empty()) {
    fmt::print("  To see what it is worth: --set {}\n", fmt::join(verdict.trial, " --set "));
  }
  for (const results::Cause& cause : verdict.causes) {
    if (cause.share < kLeastShown) break;
    fmt::print("  {:>4.0f}%  {:<19}  {}\n", 100 * cause.share, cause.title, cause.evidence);
  }
  for (const std::string& note : verdict.notes) fmt::print("  {}\n", note);
}

void print_verdicts(const results::RunResult& statistics) {
  const std::vector<results::Verdict> verdicts = results::verdicts_of(statistics);
  if (verdicts.empty()) fmt::print("The program opened no card.\n");
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const results::CardResult& card = statistics.cards[i];
    const std::optional<results::TwinResult>& twin = statistics.twin;
    const bool is_twin = twin && twin->card == i;
    fmt::print("{} ({}):\n", instrument::card_name(i, is_twin), on_one_line(card.afu));
    if (twin && is_twin) {
      for (const std::string& line : twin_sentences(*twin, statistics.parameters.clock_mhz))
        fmt::print("  {}\n", on_one_line(line));
    }
    if (card.failure) fmt::print("  It failed: {}\n", on_one_line(*card.failure));
    print_verdict(verdicts[i]);
  }
}

int execute_report(const CommandLine& line) {
  const Arguments files = line.words();
  if (files.size() != 1 || files[0].empty()) {
    refuse("name one statistics file, as `caper run --stats STATS.json` writes");
  }
  const std::optional<std::string> output = line.one("output");
  if (output) {
    results::require_distinct({*output}, files);
    require_writable(*output);
  }
  results::RunResult statistics = results::read_statistics(files[0]);
  if (output) {
    replace_file(*output, results::report_page(std::move(statistics)));
  } else {
    print_verdicts(statistics);
  }
  return 0;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .short_usage = "STATS.json -o F.html",
          .summary = "show what limited a run",
          .usage = "STATS.json [-o F.html]",
          .about = "Says what limited a run, from the file that its --stats wrote.\n",
          .flags = {{"o,output", "Write a page with charts, and print nothing", "F.html"}},
          .execute = execute_report};
}

}  // namespace caper::tool::cli
