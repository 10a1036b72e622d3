#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace caper::psl {

/// The tags of a set-associative cache, replaced least recently used first.
template <typename Payload>
class SetAssociative {
 public:
  static constexpr std::uint64_t kFree = ~std::uint64_t{0};

  struct Way {
    std::uint64_t key = kFree;
    std::uint64_t last_use = 0;
    Payload payload{};
  };

  /// `entries / ways` must be a power of two.
  SetAssociative(std::size_t entries, std::size_t ways)
      : ways_(ways), set_mask_(entries / ways - 1), all_(entries) {}

  /// Counts as a use.
  Way* find(std::uint64_t index, std::uint64_t key) {
    for (Way& way : set(index)) {
      if (way.key == key) return &use(way);
    }
    return nullptr;
  }

  /// A free way, or else the oldest. The key `spared` goes last.
  Way& victim(std::uint64_t index, std::uint64_t spared) {
    return *std::ranges::min_element(set(index), {}, [spared](const Way& way) {
      return way.key == kFree ? 0 : (way.key == spared ? kFree : way.last_use);
    });
  }

  Way& use(Way& way) {
    way.last_use = ++uses_;
    return way;
  }

  [[nodiscard]] std::size_t number_of(const Way& way) const {
    return static_cast<std::size_t>(&way - all_.data());
  }

  [[nodiscard]] std::span<Way> all() { return all_; }

  void clear() {
    if (uses_ != 0) std::ranges::fill(all_, Way{});
    uses_ = 0;
  }

 private:
  std::span<Way> set(std::uint64_t index) { return {&all_[(index & set_mask_) * ways_], ways_}; }

  std::size_t ways_;
  std::size_t set_mask_;
  std::uint64_t uses_ = 0;
  std::vector<Way> all_;
};

}  // namespace caper::psl
