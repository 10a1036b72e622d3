#include "afu/rtl/ghdl/messages.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace caper::rtl::ghdl {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view next_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// From `FILE:LINE:COLUMN:@TIME:(assertion error): TEXT`.
struct Report {
  std::string_view place, time, severity, text;

  static std::optional<Report> parse(std::string_view line) {
    const std::size_t at = line.find(":@");
    const std::size_t open = line.find(":(", at);
    const std::size_t close = line.find("):", open);
    if (close == kNowhere) return std::nullopt;
    const std::size_t space = line.rfind(' ', close);
    return Report{line.substr(0, line.rfind(':', at - 1)), line.substr(at + 2, open - at - 2),
                  line.substr(space + 1, close - space - 1), line.substr(close + 2)};
  }
};

}  // namespace

void Messages::take(std::string_view text) {
  while (!text.empty()) take_line(next_line(text));
}

void Messages::take_line(std::string_view line) {
  const std::optional<Report> report = Report::parse(line);
  // The build has dealt with the analyser's warnings.
  if (!report && line.find(":warning: ") != kNowhere) return;
  if (report && report->severity != "note") {
    // A check of the generics has no later time to fail at.
    if (report->severity == "failure" ? is_reset_ || report->time == "0ms"
                                      : is_reset_ && report->severity == "error") {
      end_repeats(repeats_);
      throw std::runtime_error(std::string(report->place) + ": assertion " +
                               std::string(report->severity) + ":" + std::string(report->text));
    }
    // Until the reset, signals have no values to speak of.
    if (!is_reset_ && report->time != "0ms" && report->severity != "warning") return;
    unsigned& count = warnings_[std::string(report->place)];
    if (count == kRepeatsShown)
      write_stderr("caper: no more warnings are shown from " + std::string(report->place) + "\n");
    count = std::min(count + 1, kRepeatsShown + 1);
    if (count > kRepeatsShown) return;
  }
  std::string timeless =
      report ? std::string(report->place).append(report->text) : std::string(line);
  if (timeless != last_) end_repeats(repeats_);
  last_ = std::move(timeless);
  if (++repeats_ <= kRepeatsShown) write_stderr(std::string(line) + '\n');
}

std::string Messages::reason_for_end(std::string_view text) {
  constexpr std::string_view kStatus = "exit status ";
  constexpr std::string_view kError = ":error: ";
  constexpr int kBySignal = 128;
  std::string reason;
  while (!text.empty()) {
    const std::string_view line = next_line(text);
    if (!reason.empty() || line.empty()) continue;
    if (line.find("--stop-delta") != kNowhere) {
      reason = "the design's signals never settle: it has an endless loop of delta cycles";
    } else if (line.starts_with("simulation finished") || line.starts_with("simulation stopped")) {
      reason = "the design ended the simulation";
    } else if (line.ends_with("ghdl: not found") || line.ends_with("ghdl: command not found")) {
      reason =
          "a VHDL design needs GHDL, and there is no ghdl on the PATH; on Debian, install "
          "the package ghdl-mcode";
    } else if (const std::size_t error = line.find(kError); error != kNowhere) {
      reason = "GHDL: " + std::string(line.substr(error + kError.size()));
    } else if (line.starts_with(kStatus)) {
      const int status = std::stoi(std::string(line.substr(kStatus.size())));
      reason = status > kBySignal ? "GHDL was ended by signal " + std::to_string(status - kBySignal)
                                  : "GHDL ended with " + std::string(line);
    } else {
      take_line(line);
    }
  }
  return reason.empty() ? "GHDL was killed" : reason;
}

}  // namespace caper::rtl::ghdl
