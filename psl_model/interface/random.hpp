#pragma once

#include <cstdint>
#include <cstring>

#include "psl_model/interface/protocol.hpp"

namespace caper::psl {

/// SplitMix64. Unlike the standard distributions, it gives a seed the same meaning everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9E37'79B9'7F4A'7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58'476D'1CE4'E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D0'49BB'1331'11EB;
    return mixed ^ (mixed >> 31);
  }
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }

  void fill(Line& line) {
    for (std::size_t at = 0; at < kLineBytes; at += 8) {
      const std::uint64_t word = next();
      std::memcpy(&line[at], &word, 8);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace caper::psl
