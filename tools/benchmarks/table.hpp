// Medians, printed beside their targets.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

namespace caper::bench {

class Samples {
 public:
  void add(double value) { values_.insert(std::ranges::upper_bound(values_, value), value); }
  [[nodiscard]] double median() const { return values_[values_.size() / 2]; }
  [[nodiscard]] std::string text(double scale = 1) const {
    return fmt::format("{:.2f} ({:.2f} to {:.2f})", median() * scale, values_.front() * scale,
                       values_.back() * scale);
  }

 private:
  std::vector<double> values_;
};

class Table {
 public:
  static void row(const char* name, const std::string& value) {
    fmt::print("  {:<52}{}\n", name, value);
    std::fflush(stdout);
  }
  void row(const char* name, const std::string& value, const char* target, bool met) {
    row(name, fmt::format("{:<28}{:<14}{}", value, target, met ? "met" : "MISSED"));
    all_met_ = all_met_ && met;
  }
  [[nodiscard]] bool all_met() const { return all_met_; }

 private:
  bool all_met_ = true;
};

}  // namespace caper::bench
