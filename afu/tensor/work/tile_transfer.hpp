#pragma once

#include <caper/afu.hpp>
#include <vector>

#include "afu/tensor/isa/plan/strided_region.hpp"

namespace caper::tensor::core {

/// Accesses that are awaited together.
class Transfers {
 public:
  /// Waits for them all, and then throws the first BadAddress.
  afu::Task<> wait_all();
  /// Waits for all but the latest few, and leaves a BadAddress to wait_all().
  afu::Task<> wait_all_but(std::size_t latest);
  [[nodiscard]] bool empty() const { return pending_.empty(); }
  /// Or have failed.
  [[nodiscard]] bool all_done() const {
    return std::ranges::all_of(pending_, &afu::Pending<>::done);
  }
  void cancel() {
    pending_.clear();
    awaited_ = 0;
    first_error_ = nullptr;
  }

 private:
  friend class TileTransfer;

  std::vector<afu::Pending<>> pending_;
  std::size_t awaited_ = 0;
  std::exception_ptr first_error_;
};

/// Moves regions between the program and the scratchpad, as hdl/tensor/tensor_mover.sv does. With a
/// null buffer it only takes the time, for a tile that is used in place.
class TileTransfer {
 public:
  /// A whole operation's threads copy at once, under their guard, and the card's only takes the
  /// time.
  enum class Mode : std::uint8_t { Timed, OnlyCopying, OnlyTiming };

  void use(Mode mode) { mode_ = mode; }
  /// `base` is added to the region's address.
  void load(const StridedRegion& region, std::byte* into, Transfers& transfers,
            std::uint64_t base = 0);
  void store(const StridedRegion& region, std::byte* from, Transfers& transfers);

 private:
  void move(StridedRegion region, std::byte* buffer, bool store, std::uint64_t base,
            Transfers& transfers);
  void take_time(const StridedRegion& region, Transfers& transfers);

  Mode mode_ = Mode::Timed;
  std::uint64_t free_at_ = 0;
};

}  // namespace caper::tensor::core
