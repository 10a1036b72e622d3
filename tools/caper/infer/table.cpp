#include "infer/table.hpp"

#include <fmt/core.h>

#include "infer/terminal.hpp"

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

void print_rows(const std::vector<std::array<std::string, 6>>& rows) {
  std::array<std::size_t, 6> widths{};
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    fmt::print("{:<{}}  {:<{}}  {:<{}}  {:>{}}  {:>{}}  {:>{}}\n", row[0], widths[0], row[1],
               widths[1], row[2], widths[2], row[3], widths[3], row[4], widths[4], row[5],
               widths[5]);
  }
}

}  // namespace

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
                    on_host ? "-" : std::to_string(layer.bytes),
                    layer.utilisation > 0 ? fmt::format("{:.1f}%", 100 * layer.utilisation) : "-"});
  }
  rows.push_back({"total", "", "", std::to_string(report.cycles),
                  std::to_string(report.bytes_read + report.bytes_written),
                  useful_cycles > 0 ? fmt::format("{:.1f}%", 100 * useful_cycles /
                                                                 static_cast<double>(report.cycles))
                                    : "-"});
  print_rows(rows);
  constexpr std::array kPrecisions{"float32", "bfloat16", "int8"};
  fmt::print("\nModelled: {:.3f} ms on the card, with products in {}.\n", report.seconds * 1e3,
             kPrecisions.at(static_cast<std::size_t>(precision)));
  if (reasons.empty()) return;
  fmt::print("Wall-clock, and not in that: {:.3f} ms for the host's layers.\n",
             report.host_seconds * 1e3);
  for (const auto& [why, count] : reasons) fmt::print("  {} there as {}\n", count, printable(why));
}

}  // namespace caper::infer
