#pragma once

#include "afu/tensor/isa/plan/view.hpp"

namespace caper::tensor::core {

/// A tile of a tensor, on its way to or from the scratchpad. There it lies densely, in the order
/// that it has in the program, so that the runs which cross the link are as long as can be.
struct StridedRegion {
  StridedRegion() = default;
  StridedRegion(const View& view, const Dims& origin, const Dims& its_extent);

  [[nodiscard]] Index runs() const { return elements == 0 ? 0 : product(counts, 0, levels); }
  [[nodiscard]] Index bytes() const { return runs() * run_bytes; }
  [[nodiscard]] bool holds_the_same_as(const StridedRegion& other) const {
    return address == other.address && elements == other.elements && local == other.local;
  }

  std::uint64_t address = 0;
  Dims local{};    ///< Its strides in the scratchpad; 0 where it is broadcast.
  Dims strides{};  ///< The same in the program.
  Index elements = 0;
  Index run_bytes = 0;
  /// The loops around a run, innermost first.
  std::size_t levels = 0;
  Dims counts = kOnes;
  Dims pitches{};
};

}  // namespace caper::tensor::core
