// The figures of docs/results/tensor.md.
//
//   tensor_bench cycles | speed [PART OF A ROW'S NAME]
#include <chrono>
#include <cmath>
#include <random>
#include <thread>

#include "tools/benchmarks/tensor/parts.hpp"

namespace caper::bench {

Cores::Cores(int count) {
  sched_getaffinity(0, sizeof before_, &before_);
  cpu_set_t fewer{};
  for (std::size_t core = 0; core < CPU_SETSIZE && CPU_COUNT(&fewer) < count; ++core) {
    if (CPU_ISSET(core, &before_)) CPU_SET(core, &fewer);
  }
  sched_setaffinity(0, sizeof fewer, &fewer);
}

Cores::~Cores() { sched_setaffinity(0, sizeof before_, &before_); }

std::vector<std::vector<double>> scenario(const std::vector<std::function<void()>>& sides,
                                          int threads) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  const int rounds = threads > 1 ? 11 : 21;
  std::vector<std::vector<double>> seconds(sides.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t side = 0; side < sides.size(); ++side) {
      // Each library's idle threads spin for a while, and would take a core from the next.
      if (threads > 1) std::this_thread::sleep_for(120ms);
      sides[side]();
      std::vector<double> calls;
      for (const auto end = Clock::now() + (threads > 1 ? 20ms : 3ms);
           calls.size() < 3 || Clock::now() < end;) {
        const auto start = Clock::now();
        sides[side]();
        calls.push_back(std::chrono::duration<double>(Clock::now() - start).count());
      }
      seconds[side].push_back(median_of(calls));
    }
  }
  return seconds;
}

Samples speedups(const std::vector<double>& ours, const std::vector<double>& theirs) {
  Samples ratios;
  for (std::size_t round = 0; round < ours.size(); ++round) ratios.add(theirs[round] / ours[round]);
  return ratios;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::vector<float> random_floats(std::int64_t count, float least, float most) {
  static std::minstd_rand random;
  std::vector<float> values(static_cast<std::size_t>(count));
  std::ranges::generate(values,
                        [&] { return std::uniform_real_distribution(least, most)(random); });
  return values;
}

void require_agreement(const std::vector<float>& ours, const std::vector<float>& theirs) {
  const float largest = std::abs(std::ranges::max(theirs, {}, [](float x) { return std::abs(x); }));
  const auto close = [&](float a, float b) { return std::abs(a - b) < largest / 1000; };
  if (!std::ranges::equal(ours, theirs, close)) throw std::logic_error("the two sides disagree");
}

}  // namespace caper::bench

int main(int argc, char** argv) try {
  using namespace caper::bench;
  const std::string_view part = argc > 1 ? argv[1] : "";
  if (part == "cycles") return compare_cycles() ? 0 : 1;
  if (part != "speed") throw std::invalid_argument("usage: tensor_bench cycles | speed [ROW]");
  const std::string only = argc > 2 ? argv[2] : "";
  const bool products_met = race_products(only);
  return race_elementwise(only) && products_met ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "tensor_bench: {}\n", error.what());
  return 2;
}
