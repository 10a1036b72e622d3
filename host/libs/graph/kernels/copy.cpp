#include "host/libs/graph/kernels/cursor.hpp"

namespace caper::graph::detail {
namespace {

template <std::size_t kBytes>
void copy_bits(Cursor& from, Cursor& to, Index count) {
  to.runs(count, [&](std::byte* into, Index into_stride, Index wanted) {
    from.runs(wanted, [&](const std::byte* source, Index stride, Index length) {
      if (stride == kBytes && into_stride == kBytes) {
        std::memmove(into, source, static_cast<std::size_t>(length) * kBytes);
      } else {
        for (Index i = 0; i < length; ++i) {
          std::memmove(into + i * into_stride, source + i * stride, kBytes);
        }
      }
      into += length * into_stride;
    });
  });
}

void copy_in_order(const View& from, const View& to) {
  constexpr Index kPiece = 512;
  Cursor reader(from);
  Cursor writer(to);
  const Index count = to.size();
  if (from.type == to.type) {
    constexpr std::array kCopiers{copy_bits<1>, copy_bits<2>, copy_bits<4>, copy_bits<8>};
    const auto width = static_cast<std::size_t>(std::countr_zero(size_of(to.type)));
    return kCopiers.at(width)(reader, writer, count);
  }
  with_lane(from.type, [&](auto lane) {
    std::array<decltype(lane), kPiece> piece;
    for (Index done = 0; done < count; done += kPiece) {
      reader.read(piece.data(), std::min(kPiece, count - done));
      writer.write(piece.data(), std::min(kPiece, count - done));
    }
  });
}

}  // namespace

void copy_elements(const View& from, const View& to) {
  if (to.size() == 0) return;
  const Shape order = to.stride_order();
  const View source = from.broadcast(to.shape).permuted(order);
  const View target = to.permuted(order);
  // A transpose goes in strips, so that the lines that it reads stay in the cache.
  constexpr Index kStrip = 64;
  if (target.rank() < 2 || std::abs(source.strides.back()) < 16 || target.shape.back() <= kStrip) {
    return copy_in_order(source, target);
  }
  const std::size_t last = target.rank() - 1;
  for (Index first = 0; first < target.shape[last]; first += kStrip) {
    const Index count = std::min(kStrip, target.shape[last] - first);
    copy_in_order(source.sliced(last, first, count), target.sliced(last, first, count));
  }
}

}  // namespace caper::graph::detail
