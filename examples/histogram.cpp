// Drives histogram_afu.cpp through its registers, and counts half of the bytes itself meanwhile.
//
//   ./histogram
#include "histogram.hpp"

#include <atomic>
#include <caper/caper.hpp>
#include <cstdio>

int main() try {
  using namespace std::chrono_literals;
  std::vector<std::uint8_t> bytes(1'000'003);
  Histogram expected{};
  for (std::size_t i = 0; i < bytes.size(); ++i)
    ++expected[bytes[i] = static_cast<std::uint8_t>(i * i % 251)];

  Histogram totals{};
  caper::Context afu = caper::Card(HISTOGRAM_AFU).attach();
  const std::size_t half = bytes.size() / 2;
  afu.write(kBytes, bytes.data());
  afu.write(kTotals, &totals);
  afu.write(kLength, half);
  for (std::size_t i = half; i < bytes.size(); ++i) ++std::atomic_ref(totals[bytes[i]]);
  afu.wait_interrupt(60s);

  const bool right = totals == expected && afu.read(kRounds) == 1;
  std::printf("the AFU and the program counted %zu bytes together: %s\n", bytes.size(),
              right ? "correct" : "WRONG");
  return right ? 0 : 1;
} catch (const caper::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
