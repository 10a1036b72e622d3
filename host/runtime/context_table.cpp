#include "host/runtime/context_table.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <mutex>

#include "host/base/error.hpp"

namespace caper::runtime {

Window window_of(const psl::Descriptor& descriptor, unsigned handle) {
  if (!descriptor.needs_windows || descriptor.directed_flaw() != nullptr) return {0, 0};
  return {static_cast<std::uint32_t>(descriptor.window_offset + handle * descriptor.window_bytes),
          static_cast<std::uint32_t>(descriptor.window_bytes)};
}

ContextTable::ContextTable(std::string card_name, const psl::Descriptor& descriptor)
    : card_name_(std::move(card_name)), descriptor_(descriptor) {
  // As Linux does, it prefers directed mode.
  for (const Mode mode : {Mode::Dedicated, Mode::Directed}) {
    if (supports(mode)) mode_ = mode;
  }
}

bool ContextTable::supports(Mode mode) const {
  if (mode == Mode::Dedicated) return descriptor_.dedicated();
  return mode == Mode::Directed && descriptor_.directed() && descriptor_.directed_flaw() == nullptr;
}

void ContextTable::refuse(Mode mode) const {
  if (mode == Mode::Directed && descriptor_.directed()) {
    throw SystemError(ENODEV, fmt::format("{}: the descriptor offers directed mode, but {}",
                                          card_name_, descriptor_.directed_flaw()));
  }
  const bool dedicated = mode == Mode::Dedicated;
  const char* hint = mode_ == Mode::None ? ""
                     : dedicated         ? "; open its slave or master device (s or m)"
                                         : "; open its dedicated device (d)";
  throw SystemError(
      ENODEV, fmt::format("{}: the descriptor's req_prog_model is {:#06x}, without {}{}",
                          card_name_, descriptor_.programming_model,
                          dedicated ? "dedicated mode (0x0010)" : "directed mode (0x0004)", hint));
}

Mode ContextTable::mode() {
  const std::lock_guard lock(lock_);
  return mode_;
}

void ContextTable::set_mode(Mode mode) {
  const std::lock_guard lock(lock_);
  if (taken_.any()) throw SystemError(EBUSY);
  if (!supports(mode)) throw SystemError(EINVAL);
  mode_ = mode;
}

ContextSlot ContextTable::take(View view) {
  const Mode mode = view == View::Dedicated ? Mode::Dedicated : Mode::Directed;
  const std::lock_guard lock(lock_);
  if (!supports(mode)) refuse(mode);
  if (taken_.any() && (mode != mode_ || mode == Mode::Dedicated)) throw SystemError(EBUSY);
  mode_ = mode;
  const std::size_t handles =
      mode == Mode::Dedicated ? 1 : std::min<std::size_t>(descriptor_.processes, taken_.size());
  std::uint16_t handle = 0;
  while (handle < handles && taken_[handle]) ++handle;
  if (handle == handles) {
    throw SystemError(
        ENOSPC, fmt::format("{}: all {} of the AFU's contexts are open", card_name_, handles));
  }
  taken_.set(handle);
  return {view, handle, view == View::Slave ? window_of(descriptor_, handle) : Window{}};
}

void ContextTable::release(const ContextSlot& slot) noexcept {
  const std::lock_guard lock(lock_);
  taken_[slot.handle] = false;
}

}  // namespace caper::runtime
