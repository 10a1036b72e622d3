#pragma once

#include <array>
#include <optional>

#include "psl_model/interface/protocol.hpp"

namespace caper::rtl::capi2 {

struct Translation {
  psl::Address address = 0;
  std::uint16_t context = 0;
  std::uint8_t port = 0;
  bool writes = false;
};

/// The translations that no DMA request has used yet. As in IBM's simulator, those for reading are
/// numbered from 1 and those for writing from 256.
class Itags {
 public:
  static constexpr unsigned kEachWay = 255;

  std::optional<std::uint16_t> add(const Translation& translation) {
    unsigned& next = next_[translation.writes];
    for (unsigned tries = 0; tries < kEachWay; ++tries) {
      const auto itag = static_cast<std::uint16_t>((translation.writes ? 256 : 1) + next);
      next = (next + 1) % kEachWay;
      if (held_[itag]) continue;
      held_[itag] = translation;
      return itag;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Translation> find(std::uint64_t itag) const {
    return itag < held_.size() ? held_[itag] : std::nullopt;
  }
  void remove(std::uint64_t itag) { held_.at(itag).reset(); }

  void forget(std::uint16_t context) {
    for (std::optional<Translation>& translation : held_) {
      if (translation && translation->context == context) translation.reset();
    }
  }

 private:
  std::array<std::optional<Translation>, 512> held_{};
  std::array<unsigned, 2> next_{};
};

}  // namespace caper::rtl::capi2
