// Runs tests/afus/pausing_afu.sv, and ends with 0 if its results are right.
#include <algorithm>
#include <array>
#include <caper/caper.hpp>
#include <numeric>

int main() {
  constexpr std::uint32_t kRounds = 100;
  alignas(4096) static std::array<std::uint32_t, 4 * kRounds> source;
  alignas(4096) static std::array<std::uint32_t, 4 * kRounds> target;
  alignas(4096) static std::array<std::uint32_t, kRounds> streamed;
  std::iota(source.begin(), source.end(), 1);
  const auto fed = std::span(source).first(kRounds);

  caper::Context afu = caper::Card("pausing").attach();
  afu.write(caper::Register<std::uint64_t>{0x00}, reinterpret_cast<std::uintptr_t>(&source));
  afu.write(caper::Register<std::uint64_t>{0x08}, reinterpret_cast<std::uintptr_t>(&target));
  const caper::StreamTransfer feeding = afu.feed("s_axis", fed);
  const caper::StreamTransfer draining = afu.drain("m_axis", streamed);
  // Most cycles come after an interrupt.
  for (const std::uint32_t rounds : {1U, kRounds - 1}) {
    afu.write(caper::Register<std::uint32_t>{0x10}, rounds);
    afu.wait_interrupt();
  }
  feeding.wait();
  draining.wait();
  return source == target && std::ranges::equal(fed, streamed) ? 0 : 1;
}
