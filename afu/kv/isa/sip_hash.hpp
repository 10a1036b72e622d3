// SipHash-1-3, by Aumasson and Bernstein. It is keyed, so that nobody can choose keys that collide,
// and it needs no multiplier, so that hardware does a round in a cycle.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

namespace caper::kv {

using HashSeed = std::array<std::uint64_t, 2>;

class SipHash {
 public:
  explicit SipHash(const HashSeed& seed)
      : v0_(seed[0] ^ 0x736f'6d65'7073'6575),
        v1_(seed[1] ^ 0x646f'7261'6e64'6f6d),
        v2_(seed[0] ^ 0x6c79'6765'6e65'7261),
        v3_(seed[1] ^ 0x7465'6462'7974'6573) {}

  /// Every part but the last is a multiple of 8 bytes.
  SipHash& absorb(std::span<const std::byte> part) {
    length_ += part.size();
    for (std::uint64_t word = 0; part.size() >= sizeof word; part = part.subspan(sizeof word)) {
      std::memcpy(&word, part.data(), sizeof word);
      compress(word);
    }
    for (std::size_t i = 0; i < part.size(); ++i) tail_ |= std::uint64_t(part[i]) << 8 * i;
    return *this;
  }

  std::uint64_t finish() {
    compress(tail_ | length_ << 56);
    v2_ ^= 0xff;
    for (int i = 0; i < 3; ++i) round();
    return v0_ ^ v1_ ^ v2_ ^ v3_;
  }

 private:
  void compress(std::uint64_t word) {
    v3_ ^= word;
    round();
    v0_ ^= word;
  }

  void round() {
    v0_ += v1_;
    v2_ += v3_;
    v1_ = std::rotl(v1_, 13) ^ v0_;
    v3_ = std::rotl(v3_, 16) ^ v2_;
    v0_ = std::rotl(v0_, 32) + v3_;
    v2_ += v1_;
    v1_ = std::rotl(v1_, 17) ^ v2_;
    v3_ = std::rotl(v3_, 21) ^ v0_;
    v2_ = std::rotl(v2_, 32);
  }

  std::uint64_t v0_, v1_, v2_, v3_;
  std::uint64_t tail_ = 0;
  std::uint64_t length_ = 0;
};

}  // namespace caper::kv
