#pragma once

#include <string>
#include <vector>

namespace caper::tool {

struct Series {
  struct Point {
    double bytes;
    double gb_per_s;
  };

  const char* name;
  const char* colour;
  bool joined;  ///< A line, and not dots.
  std::vector<Point> points;
};

std::string size_text(double bytes);

/// Bandwidth against transfer size, as SVG.
std::string plot(const std::vector<Series>& all_series);

}  // namespace caper::tool
