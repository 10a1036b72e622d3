#pragma once

#include <sched.h>

#include <functional>
#include <string>
#include <vector>

#include "tools/benchmarks/table.hpp"

namespace caper::bench {

/// Each says whether its targets were met. `only` is part of the names of the rows to run.
bool race_products(const std::string& only);
bool race_elementwise(const std::string& only);
bool compare_cycles();

/// While it lives, this thread and those that it starts keep to so many cores. Without it, a card's
/// thread would be measured on another core than the peer, and a shared machine's cores differ.
class Cores {
 public:
  explicit Cores(int count);
  Cores(const Cores&) = delete;
  Cores& operator=(const Cores&) = delete;
  ~Cores();

 private:
  cpu_set_t before_{};
};

/// For each side, its seconds for a call in each round. The sides take turns, since the machine's
/// speed drifts.
std::vector<std::vector<double>> scenario(const std::vector<std::function<void()>>& sides,
                                          int threads);
/// How many times as fast `ours` is, round by round.
Samples speedups(const std::vector<double>& ours, const std::vector<double>& theirs);
double median_of(std::vector<double> values);

std::vector<float> random_floats(std::int64_t count, float least = -1, float most = 1);
/// Throws unless both sides have worked out the same, to within a thousandth of the largest value.
void require_agreement(const std::vector<float>& ours, const std::vector<float>& theirs);

}  // namespace caper::bench
