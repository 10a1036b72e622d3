#include "report/command.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/command_line.hpp"
#include "host/base/error.hpp"
#include "report/run_page.hpp"
#include "report/statistics_reader.hpp"
#include "report/verdict.hpp"
#include "system/paths.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

void print_verdict(const Verdict& verdict) {
  constexpr double kLeastShown = 0.005;
  fmt::print("  {}\n", verdict.sentence);
  if (!verdict.advice.empty()) fmt::print("  Try: {}\n", verdict.advice);
  if (!verdict.trial.empty()) {
    fmt::print("  To see what it is worth: --set {}\n", fmt::join(verdict.trial, " --set "));
  }
  for (const Cause& cause : verdict.causes) {
    if (cause.share < kLeastShown) break;
    fmt::print("  {:>4.0f}%  {:<19}  {}\n", 100 * cause.share, cause.title, cause.evidence);
  }
  for (const std::string& note : verdict.notes) fmt::print("  {}\n", note);
}

void print_verdicts(const nlohmann::json& statistics) {
  const std::vector<Verdict> verdicts = verdicts_of(statistics);
  if (verdicts.empty()) fmt::print("The program opened no card.\n");
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const nlohmann::json& card = statistics["cards"][i];
    const auto shown = [&card](const char* field) {
      return on_one_line(card[field].get<std::string>());
    };
    fmt::print("card{} ({}):\n", i, shown("afu"));
    if (!card["failure"].is_null()) fmt::print("  It failed: {}\n", shown("failure"));
    print_verdict(verdicts[i]);
  }
}

}  // namespace

int report_command(const Arguments& arguments) {
  CommandLine line("report", "STATS.json [-o F.html]",
                   "Says what limited a run, from the file that its --stats wrote.\n",
                   {{"o,output", "Write a page with charts, and print nothing", "F.html"}});
  if (!line.parse(arguments)) return 0;
  const Arguments files = line.words();
  if (files.size() != 1 || files[0].empty()) {
    refuse("name one statistics file, as `caper run --stats STATS.json` writes");
  }
  const std::optional<std::string> output = line.one("output");
  if (output) {
    require_distinct({*output}, files);
    require_writable(*output);
  }
  nlohmann::json statistics = read_statistics(files[0]);
  if (output) {
    replace_file(*output, page_of_statistics(std::move(statistics)));
  } else {
    print_verdicts(statistics);
  }
  return 0;
}

}  // namespace caper::tool
