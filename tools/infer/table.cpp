#include "tools/infer/table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/infer/terminal.hpp"

namespace caper::infer {
namespace {

/// Exporters' names differ at their ends.
std::string shortened(const std::string& name) {
  constexpr std::size_t kWidest = 56;
  if (name.size() <= kWidest) return name;
  std::size_t first = name.size() - kWidest + 3;
  while (first < name.size() && (name[first] & 0xC0) == 0x80) ++first;
  return "..." + name.substr(first);
}

std::string percentage(double share) {
  if (!(share > 0)) return "-";
  return share < 0.001 ? "<0.1%" : fmt::format("{:.1f}%", 100 * share);
}

void print_rows(const std::vector<std::array<std::string, 6>>& rows) {
  std::array<std::size_t, 6> widths{};
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    print(fmt::format("{:<{}}  {:<{}}  {:<{}}  {:>{}}  {:>{}}  {:>{}}\n", row[0], widths[0], row[1],
                      widths[1], row[2], widths[2], row[3], widths[3], row[4], widths[4], row[5],
                      widths[5]));
  }
}

}  // namespace

const char* name_of(tensor::Precision precision) {
  constexpr std::array kPrecisions{"float32", "bfloat16", "int8"};
  return kPrecisions.at(static_cast<std::size_t>(precision));
}

void print_table(const graph::Report& report, tensor::Precision precision) {
  std::vector<std::array<std::string, 6>> rows{
      {"layer", "operation", "place", "cycles", "bytes", "utilisation"}};
  std::map<std::string, int> reasons;
  double useful_cycles = 0;
  for (const graph::Layer& layer : report.layers) {
    const bool on_host = layer.place == "host";
    if (on_host) ++reasons[layer.why_host];
    useful_cycles += layer.utilisation * static_cast<double>(layer.cycles);
    rows.push_back({shortened(printable(layer.name)), printable(layer.operation),
                    printable(layer.place), on_host ? "-" : std::to_string(layer.cycles),
                    on_host ? "-" : std::to_string(layer.bytes), percentage(layer.utilisation)});
  }
  rows.push_back({"total", "", "", std::to_string(report.cycles),
                  std::to_string(report.bytes_read + report.bytes_written),
                  percentage(useful_cycles / std::max(static_cast<double>(report.cycles), 1.0))});
  print_rows(rows);
  std::string line = fmt::format("\nModelled: {:.3f} ms on the card", report.seconds * 1e3);
  if (useful_cycles > 0) line += fmt::format(", at the precision {}", name_of(precision));
  if (reasons.empty()) return print(line + ".\n");
  print(fmt::format(
      "{}, without {} layer{} on the host.\n"
      "Wall-clock, and not in that: {:.3f} ms for the host's layers.\n",
      line, report.host_layers, report.host_layers == 1 ? "" : "s", report.host_seconds * 1e3));
  for (const auto& [why, count] : reasons) {
    print(fmt::format("  {} on the host because {}\n", count, printable(why)));
  }
}

}  // namespace caper::infer
