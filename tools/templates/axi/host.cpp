// Has the kernel multiply a vector by 3.
#include <caper/caper.hpp>
#include <cstdint>
#include <iostream>
#include <numeric>

int main() try {
  constexpr std::size_t kCount = 10'000;
  const caper::Card card(AFU_MODULE);
  const caper::HostBuffer in = card.allocate(kCount * sizeof(std::uint32_t));
  const caper::HostBuffer out = card.allocate(kCount * sizeof(std::uint32_t));
  const std::span source = in.as<std::uint32_t>();
  const std::span target = out.as<std::uint32_t>();
  std::iota(source.begin(), source.end(), 0);

  caper::Context afu = card.attach();
  afu.start(source, target, kCount, 3).wait(caper::Cycles{10'000'000});

  for (std::size_t i = 0; i < kCount; ++i) {
    if (target[i] == 3 * source[i]) continue;
    std::cerr << "word " << i << " is " << target[i] << ", not " << 3 * source[i] << '\n';
    return 1;
  }
  std::cout << kCount << " words scaled in " << afu.statistics().cycles << " cycles\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
