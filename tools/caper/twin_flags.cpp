#include "tools/caper/twin_flags.hpp"

#include <sstream>

#include "host/base/refusal.hpp"
#include "tools/lib/system/to_number.hpp"

namespace caper::tool::cli {
namespace {

using instrument::JobChoice;

std::uint64_t read_positive(const CommandLine& line, const char* name, std::uint64_t otherwise) {
  const auto text = line.one(name);
  if (!text) return otherwise;
  const std::uint64_t number = to_number<std::uint64_t>(*text).value_or(0);
  if (number == 0) refuse("--{} takes a whole number above 0, not '{}'", name, *text);
  return number;
}

JobChoice::Range read_range(const std::string& text) {
  const std::size_t colon = text.find(':');
  const std::string from = text.substr(0, colon);
  const std::string to = colon == std::string::npos ? from : text.substr(colon + 1);
  const auto first = from.empty() ? 1 : to_number<std::uint64_t>(from);
  const auto last = to.empty() ? JobChoice::kNoEnd : to_number<std::uint64_t>(to);
  if (text.empty() || !first || !last || *first == 0 || *first > *last) {
    refuse(
        "--twin-jobs takes N, FROM:TO, FROM: or :TO, or a list of them with commas. The first job "
        "is 1, and FROM is at most TO, unlike in '{}'",
        text);
  }
  return {*first, *last};
}

JobChoice read_choice(const CommandLine& line) {
  JobChoice choice{};
  choice.every = read_positive(line, "twin-every", 1);
  if (const auto list = line.one("twin-jobs")) {
    std::istringstream items(*list + ',');
    for (std::string item; std::getline(items, item, ',');) {
      if (choice.range_count == JobChoice::kMostRanges)
        refuse("--twin-jobs takes up to {} ranges", JobChoice::kMostRanges);
      choice.all_ranges.at(choice.range_count++) = read_range(item);
    }
  } else if (line.is_given("twin-every")) {
    choice.all_ranges.at(choice.range_count++) = {choice.every, JobChoice::kNoEnd};
  }
  return choice;
}

}  // namespace

std::vector<Flag> with_twin_flags(std::vector<Flag> own, std::string_view check) {
  own.insert(
      own.end(),
      {{"twin",
        "The RTL twin of the first --afu, which is in C++. It runs a sample of the jobs, from "
        "which "
        "the whole run's cycles on it are estimated",
        "SPEC"},
       {"twin-jobs", "The twin runs these jobs instead; the first is 1, and an end may be left out",
        "FROM:TO,..."},
       {"twin-every", "The twin runs every Nth job, of the whole run or of each range", "N"},
       {check, "Fail if the twins' writes differ in one of those jobs, and name the first byte"},
       {"twin-limit",
        "The cycles that the twin may take for a job (default: 10000000, and 100 for each of the "
        "C++ AFU's)",
        "N"}});
  return own;
}

std::optional<launch::TwinOptions> read_twin(const CommandLine& line, const std::string& check) {
  const auto spec = line.one("twin");
  if (spec) {
    return launch::TwinOptions{*spec, read_choice(line), line.has(check),
                               read_positive(line, "twin-limit", 0)};
  }
  for (const char* flag : {"twin-jobs", "twin-every", "twin-limit", check.c_str()}) {
    if (line.is_given(flag)) refuse("--{} needs --twin", flag);
  }
  return std::nullopt;
}

}  // namespace caper::tool::cli
