#include "afu/tensor/isa/plan/strided_region.hpp"

namespace caper::tensor::core {

StridedRegion::StridedRegion(const View& view, const Dims& origin, const Dims& its_extent)
    : address(address_at(view, dot(origin, view.strides))), run_bytes(bytes_of(view.type)) {
  std::array<std::size_t, kRank> order{};
  std::size_t axes = 0;
  for (std::size_t axis = kRank; axis-- > 0;) {
    if (its_extent[axis] == 0) return;
    if (its_extent[axis] == 1 || view.strides[axis] == 0) continue;
    std::size_t at = axes++;
    for (; at > 0 && std::abs(view.strides[order[at - 1]]) > std::abs(view.strides[axis]); --at) {
      order[at] = order[at - 1];
    }
    order[at] = axis;
  }
  elements = 1;
  for (const std::size_t axis : std::span(order).first(axes)) {
    const Index pitch = view.strides[axis] * bytes_of(view.type);
    local[axis] = elements;
    strides[axis] = view.strides[axis];
    elements *= its_extent[axis];
    if (levels == 0 && pitch == run_bytes) {
      run_bytes *= its_extent[axis];
    } else {
      counts[levels] = its_extent[axis];
      pitches[levels++] = pitch;
    }
  }
}

}  // namespace caper::tensor::core
