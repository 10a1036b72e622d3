#include "tools/benchmarks/calibration/plot.hpp"

#include <fmt/core.h>

#include <cmath>

namespace caper::tool {
namespace {

constexpr int kFirstPower = 7;
constexpr int kLastPower = 31;
constexpr int kTopRate = 5;

double x_of(double bytes) { return 60 + (std::log2(bytes) - kFirstPower) * 26; }
double y_of(double gb_per_s) { return 320 - gb_per_s * 58; }

std::string label(double x, double y, const char* anchor, const std::string& text) {
  return fmt::format(R"(<text x="{:.0f}" y="{:.0f}" text-anchor="{}">{}</text>)"
                     "\n",
                     x, y, anchor, text);
}

std::string axes() {
  std::string svg = label(10, 16, "start", "GB/s") + label(372, 362, "middle", "Transfer size");
  for (int rate = 0; rate <= kTopRate; ++rate) {
    svg += fmt::format("<path d=\"M60 {:.0f}H{:.0f}\" stroke=\"#ddd\"/>", y_of(rate),
                       x_of(std::exp2(kLastPower)));
    svg += label(48, y_of(rate) + 4, "end", std::to_string(rate));
  }
  for (int power = kFirstPower; power < kLastPower; power += 3) {
    svg += label(x_of(std::exp2(power)), 340, "middle", size_text(std::exp2(power)));
  }
  return svg;
}

std::string draw(const Series& series, const std::vector<Series::Point>& points) {
  std::string marks;
  for (const auto& [bytes, rate] : points) {
    marks += series.joined ? fmt::format("{:.1f},{:.1f} ", x_of(bytes), y_of(rate))
                           : fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4"/>)", x_of(bytes),
                                         y_of(rate));
  }
  if (series.joined) marks = fmt::format(R"(<polyline points="{}"/>)", marks);
  return fmt::format("<g fill=\"none\" stroke=\"{}\" stroke-width=\"2\">{}</g>\n", series.colour,
                     marks);
}

}  // namespace

std::string size_text(double bytes) {
  for (const char* unit : {"B", "KiB", "MiB"}) {
    if (bytes < 1024) return fmt::format("{} {}", bytes, unit);
    bytes /= 1024;
  }
  return fmt::format("{} GiB", bytes);
}

std::string plot(const std::vector<Series>& all_series) {
  std::string svg =
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 372" font-family="sans-serif" )"
      R"(font-size="13"><rect width="700" height="372" fill="white"/>)"
      "\n" +
      axes();
  double row = 1.3;
  for (const Series& series : all_series) {
    svg += draw(series, series.points);
    svg += draw(series, {{std::exp2(14.5), row}, {std::exp2(15.2), row}});
    svg += label(x_of(std::exp2(15.7)), y_of(row) + 4, "start", series.name);
    row -= 0.33;
  }
  return svg + "</svg>\n";
}

}  // namespace caper::tool
