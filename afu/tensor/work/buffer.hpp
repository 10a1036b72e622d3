#pragma once

#include <vector>

#include "afu/tensor/kernels/kernels.hpp"

namespace caper::tensor::core {

/// Memory for a tile, with room for a kernel's overrun. The plans keep tiles within the scratchpad.
class Buffer {
 public:
  /// What it held is kept only if it need not grow.
  std::byte* bytes(Index count) {
    const auto lines = static_cast<std::size_t>(
        divide_up(count + kWidestVector * Index{sizeof(float)}, sizeof(Line)));
    if (lines > lines_.size()) lines_ = std::vector<Line>(lines);
    return data();
  }
  float* floats(Index count) {
    return reinterpret_cast<float*>(bytes(count * Index{sizeof(float)}));
  }
  std::byte* data() { return reinterpret_cast<std::byte*>(lines_.data()); }

 private:
  struct alignas(128) Line {
    std::array<std::byte, 128> bytes;
  };

  std::vector<Line> lines_;
};

/// While one is in use, the other is filled.
class BufferPair {
 public:
  Buffer& current() { return buffers_[side_]; }
  Buffer& next() { return buffers_[side_ ^= 1]; }

 private:
  std::array<Buffer, 2> buffers_;
  std::size_t side_ = 0;
};

}  // namespace caper::tensor::core
