// Measures the profiles through an RTL AFU's pins, beside published measurements of real cards.
// All of its times are modelled, so they repeat exactly. Its status is 1 if a target is missed.
//
//   calibrate PLOT.svg
#include <fmt/core.h>

#include <cmath>
#include <sstream>

#include "host/base/refusal.hpp"
#include "host/profile/profile.hpp"
#include "tools/benchmarks/calibration/plot.hpp"
#include "tools/lib/system/installation.hpp"
#include "tools/lib/system/subprocess.hpp"

namespace caper::tool {
namespace {

constexpr double kKib = 1024;
constexpr double kMib = 1024 * kKib;
constexpr double kStreamBytes = 16 * kMib;
constexpr double kLargestPredicted = 2 * kMib;
constexpr std::array kDirections{"read", "write"};

struct Published {
  double bytes;
  std::array<double, 2> gb_per_s;
};

// Read by eye from figure 4 of Choi et al., ACM TRETS 12(1), 2019; good to about 0.1 GB/s.
constexpr auto kPower8Curve = std::to_array<Published>({
    {128, {0.15, 0.15}},
    {512, {0.5, 0.6}},
    {kKib, {0.9, 1.1}},
    {2 * kKib, {1.5, 1.9}},
    {4 * kKib, {2.4, 2.4}},
    {8 * kKib, {2.8, 3.2}},
    {32 * kKib, {3.2, 4.1}},
    {256 * kKib, {3.4, 4.3}},
    {2 * kMib, {3.4, 4.3}},
    {4 * kMib, {2.2, 1.7}},
    {16 * kMib, {2.3, 1.7}},
    {128 * kMib, {3.1, 3.6}},
    {1024 * kMib, {3.3, 4.2}},
});

struct Plateau {
  const char* profile;
  std::array<double, 2> gb_per_s;
};

constexpr auto kPlateaus = std::to_array<Plateau>(
    {{"capi1", {3.3, 4.2}}, {"capi2", {12.321, 14.201}}, {"opencapi", {20.3, 21.6}}});

/// In nanoseconds: with nothing translated yet, and then again.
struct Times {
  double cold;
  double warm;
};

Times time_transfer(const char* profile, const char* direction, double bytes) {
  const ProcessResult outcome =
      run_process({CAPER_COMMAND, "run", "--quiet", "--profile", profile, "--afu", EXERCISER_AFU,
                   "--", TRANSFERS, direction, fmt::format("{:.0f}", bytes)});
  Times cycles{};
  if (!outcome.ok || !(std::istringstream(outcome.output) >> cycles.cold >> cycles.warm)) {
    refuse("the exerciser failed: {}", outcome.errors);
  }
  const double period = 1000 / profile::load_profile(profile, {}).parameters.clock_mhz;
  return {cycles.cold * period, cycles.warm * period};
}

double error_percent(double model, double card) { return 100 * (model - card) / card; }

bool compare_fitted_values() {
  fmt::print("| Profile | Measure | Card | Model | Error |\n|---|---|---|---|---|\n");
  bool met = true;
  const auto row = [&met](const char* profile, const std::string& what, double card, double model) {
    fmt::print("| `{}` | {} | {:g} | {:.4g} | {:+.1f}% |\n", profile, what, card, model,
               error_percent(model, card));
    met = met && std::abs(error_percent(model, card)) <= 5;
  };
  row("capi1", "One read, ns", 882, time_transfer("capi1", "read", 128).warm);
  for (const auto& [profile, rates] : kPlateaus) {
    for (std::size_t i = 0; i < kDirections.size(); ++i) {
      row(profile, fmt::format("Streaming {}, GB/s", kDirections[i]), rates[i],
          kStreamBytes / time_transfer(profile, kDirections[i], kStreamBytes).cold);
    }
  }
  return met;
}

bool predict_curve(const fs::path& plot_file) {
  std::vector<Series> series{{"read, POWER8", "#1f6fb5", false, {}},
                             {"write, POWER8", "#d2691e", false, {}},
                             {"read, capi1", "#1f6fb5", true, {}},
                             {"write, capi1", "#d2691e", true, {}}};
  fmt::print("\n| Size | Read, card | Model | Error | Write, card | Model | Error |\n");
  fmt::print("|---|---|---|---|---|---|---|\n");
  double warm_error = 0;
  double cold_error = 0;
  int points = 0;
  for (const auto& [bytes, rates] : kPower8Curve) {
    std::string row = "| " + size_text(bytes) + " |";
    for (std::size_t i = 0; i < kDirections.size(); ++i) {
      series[i].points.push_back({bytes, rates[i]});
      if (bytes > kStreamBytes) continue;
      const Times times = time_transfer("capi1", kDirections[i], bytes);
      series[2 + i].points.push_back({bytes, bytes / times.warm});
      if (bytes > kLargestPredicted) continue;
      const double error = error_percent(bytes / times.warm, rates[i]);
      row += fmt::format(" {} | {:.2f} | {:+.1f}% |", rates[i], bytes / times.warm, error);
      warm_error += std::abs(error);
      cold_error += std::abs(error_percent(bytes / times.cold, rates[i]));
      ++points;
    }
    if (bytes <= kLargestPredicted) fmt::print("{}\n", row);
  }
  fmt::print("\nMean error: {:.1f}%, or {:.1f}% for the first transfer after attach.\n",
             warm_error / points, cold_error / points);
  write_file(plot_file, plot(series));
  return warm_error / points <= 10;
}

}  // namespace
}  // namespace caper::tool

int main(int argc, char** argv) {
  using namespace caper::tool;
  try {
    if (argc != 2) refuse("name the plot to write");
    const bool fitted = compare_fitted_values();
    return predict_curve(argv[1]) && fitted ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "calibrate: %s\n", error.what());
    return 2;
  }
}
