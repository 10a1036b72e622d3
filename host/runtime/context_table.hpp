#pragma once

#include <bitset>
#include <string>

#include "host/base/reentrant_lock.hpp"
#include "psl_model/interface/descriptor.hpp"
#include "psl_model/interface/protocol.hpp"

namespace caper::runtime {

enum class Mode : std::uint8_t { None, Dedicated, Directed };

/// The devices afuN.0d, afuN.0m and afuN.0s.
enum class View : std::uint8_t { Dedicated, Master, Slave };
inline constexpr std::array kViewNames{"dedicated", "master", "slave"};

/// The part of the MMIO space that a context reaches.
struct Window {
  std::uint32_t offset = 0;
  std::uint32_t bytes = psl::kMmioBytes;
};

struct ContextSlot {
  View view = View::Dedicated;
  std::uint16_t handle = 0;
  Window window{};

  [[nodiscard]] bool directed() const { return view != View::Dedicated; }
};

/// The per-process area of a handle: empty if the AFU has none.
Window window_of(const psl::Descriptor& descriptor, unsigned handle);

/// Which of a card's contexts are open, and in which mode. Thread-safe; calls throw SystemError.
class ContextTable {
 public:
  ContextTable(std::string card_name, const psl::Descriptor& descriptor);

  [[nodiscard]] Mode mode();
  /// EBUSY while a context is open, and EINVAL for a mode that the AFU lacks.
  void set_mode(Mode mode);
  /// Under the lowest free handle. With no context open, it changes the mode if need be. EBUSY if a
  /// dedicated context, or one of the other mode, is open; ENOSPC if all handles are taken.
  ContextSlot take(View view);
  void release(const ContextSlot& slot) noexcept;

 private:
  [[nodiscard]] bool supports(Mode mode) const;
  [[noreturn]] void refuse(Mode mode) const;

  std::string card_name_;
  psl::Descriptor descriptor_;
  ReentrantLock lock_;
  Mode mode_ = Mode::None;
  std::bitset<psl::kMaxContexts> taken_;
};

}  // namespace caper::runtime
