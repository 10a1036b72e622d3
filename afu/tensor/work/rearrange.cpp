#include "afu/tensor/work/work.hpp"

#include <cstring>

namespace caper::tensor::core {
namespace {

struct Loop {
  Index count = 1;
  Index from = 0;
  Index to = 0;
};

/// Innermost first.
struct LoopNest {
  std::array<Loop, kRank> loops{};
  std::size_t depth = 0;
};

LoopNest nest_of(const Dims& from, const Dims& to, const Dims& extent) {
  std::array<std::size_t, kRank> order{0, 1, 2, 3, 4, 5};
  std::ranges::sort(order, {}, [&](std::size_t axis) { return to[axis]; });
  LoopNest nest;
  for (const std::size_t axis : order) {
    if (extent[axis] == 1) continue;
    Loop& inner = nest.loops[std::max<std::size_t>(nest.depth, 1) - 1];
    if (nest.depth != 0 && from[axis] == inner.from * inner.count &&
        to[axis] == inner.to * inner.count) {
      inner.count *= extent[axis];
    } else {
      nest.loops[nest.depth++] = {extent[axis], from[axis], to[axis]};
    }
  }
  // The loop along the source's rows goes second, where the two make a transposition.
  const auto along = std::ranges::find(nest.loops, 1, &Loop::from);
  if (nest.loops[0].from > 1 && along != nest.loops.end()) std::swap(*along, nest.loops[1]);
  return nest;
}

template <typename Word>
void copy(const Kernels& kernels, const LoopNest& nest, std::size_t level, const Word* from,
          Word* to) {
  const Loop& outer = nest.loops[level];
  if (level > 1) {
    for (Index i = 0; i < outer.count; ++i) {
      copy(kernels, nest, level - 1, from + i * outer.from, to + i * outer.to);
    }
    return;
  }
  const Loop inner = nest.loops[0];
  if (sizeof(Word) == sizeof(float) && inner.to == 1 && inner.from > 1 && outer.from == 1) {
    return kernels.transpose(reinterpret_cast<const float*>(from), inner.from,
                             reinterpret_cast<float*>(to), outer.to, inner.count, outer.count);
  }
  for (Index i = 0; i < outer.count; ++i, from += outer.from, to += outer.to) {
    if (inner.to == 1 && inner.from == 1) {
      std::memcpy(to, from, static_cast<std::size_t>(inner.count) * sizeof(Word));
    } else if (inner.to == 1 && inner.from == 0) {
      std::fill_n(to, inner.count, Word{*from});
    } else {
      for (Index j = 0; j < inner.count; ++j) to[j * inner.to] = from[j * inner.from];
    }
  }
}

}  // namespace

void rearrange(const Kernels& kernels, const void* from, const Dims& from_strides, void* to,
               const Dims& to_strides, const Dims& extent, Index element_bytes) {
  if (product(extent) == 0) return;
  const LoopNest nest = nest_of(from_strides, to_strides, extent);
  const auto as = [&]<typename Word>(Word) {
    copy(kernels, nest, std::max<std::size_t>(nest.depth, 2) - 1, static_cast<const Word*>(from),
         static_cast<Word*>(to));
  };
  if (element_bytes == 1) as(std::uint8_t{});
  if (element_bytes == 2) as(std::uint16_t{});
  if (element_bytes == 4) as(std::uint32_t{});
  if (element_bytes == 8) as(std::uint64_t{});
}

}  // namespace caper::tensor::core
