// An AFU with registers of its own. It counts bytes while the next tile loads, and then adds its
// counts to totals that the program's threads may be adding to as well.
#include <algorithm>
#include <caper/afu.hpp>

#include "histogram.hpp"

using namespace caper::afu;

class Counter : public Afu {
 public:
  static constexpr caper::Descriptor kDescriptor{.device = 0x0100};

  Task<> main(caper::HostPtr<void> /*wed*/) override {
    for (;;) {
      const std::uint64_t length = co_await length_.written();
      const Histogram counts = co_await count(bytes_.get(), length);
      for (std::size_t i = 0; i < counts.size(); ++i) {
        if (counts[i] != 0) co_await add(totals_.get().as<std::uint64_t>() + i, counts[i]);
      }
      rounds_.set(rounds_.get() + 1);
      co_await interrupt();
    }
  }

 private:
  static constexpr std::size_t kTileBytes = 8192;
  static constexpr std::size_t kBytesInACycle = 16;

  Task<Histogram> count(caper::HostPtr<const std::uint8_t> bytes, std::uint64_t length) {
    const auto tile = [&](std::uint64_t at) {
      return std::span(tiles_[at / kTileBytes % 2]).first(std::min(kTileBytes, length - at));
    };
    Histogram counts{};
    Pending<> loading = read(bytes, tile(0));
    for (std::uint64_t at = 0, next = kTileBytes; at < length; at = next, next += kTileBytes) {
      co_await loading;
      if (next < length) loading = read(bytes + next, tile(next));
      for (const std::uint8_t byte : tile(at)) ++counts[byte];
      co_await compute(tile(at).size() / kBytesInACycle);
    }
    co_return counts;
  }

  static Task<> add(caper::HostPtr<std::uint64_t> total, std::uint64_t amount) {
    for (std::uint64_t guess = 0;;) {
      const std::uint64_t found = co_await compare_and_swap(total, guess, guess + amount);
      if (std::exchange(guess, found) == found) break;
    }
  }

  Mmio<kBytes> bytes_;
  Mmio<kTotals> totals_;
  Mmio<kLength> length_;
  Mmio<kRounds> rounds_;
  std::array<std::array<std::uint8_t, kTileBytes>, 2> tiles_{};
};

CAPER_EXPORT_AFU(Counter);
