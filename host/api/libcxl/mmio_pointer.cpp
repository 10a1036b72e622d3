#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "host/api/card_resolver.hpp"
#include "host/api/libcxl/handles.hpp"
#include "host/memory/trapped_pages.hpp"

namespace caper::cxl {
namespace {

/// The address ranges that cxl_mmio_ptr has given out, one for each handle. That of a freed handle
/// is given out again as late as possible, so that a stale pointer is recognised.
class MmioWindows final : public memory::TrappedPages {
 public:
  MmioWindows() {
    try {
      memory::trap_accesses(*this, api::library_directory());
    } catch (const SystemError& error) {
      throw SystemError(error.code(), fmt::format("cxl_mmio_ptr can't be served: {}. Use "
                                                  "cxl_mmio_read64 and the related functions",
                                                  error.what()));
    }
  }

  void* pointer_for(const std::shared_ptr<Afu>& afu) {
    const std::lock_guard lock(mutex_);
    auto* window = std::ranges::find(windows_, afu, [](Window& each) { return each.afu.lock(); });
    for (std::size_t tried = 0; window == windows_.end(); ++tried) {
      require(tried < windows_.size(), ENOMEM);
      Window& next = windows_.at(turn_++ % windows_.size());
      if (next.afu.expired()) window = &next;
    }
    if (window->start == 0) {
      void* pages = ::mmap(nullptr, psl::kMmioBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      require(pages != MAP_FAILED, ENOMEM);
      window->start = reinterpret_cast<std::uintptr_t>(pages);
    }
    window->afu = afu;
    return reinterpret_cast<void*>(window->start.load());
  }

  [[nodiscard]] bool holds(std::uint64_t address) const override {
    return window_at(address) != windows_.end();
  }

  void check_store(std::uint64_t address, std::size_t bytes) override {
    static_cast<void>(locate(address, bytes, true));
  }

  void load(std::uint64_t address, std::span<std::byte> into) override {
    const Place place = locate(address, into.size(), false);
    for (std::size_t at = 0; at < into.size(); at += place.width) {
      const std::size_t skipped = place.offset % 4;
      const std::uint64_t word = place.in_order(place.access(at - skipped, true, 0)) >> 8 * skipped;
      std::memcpy(&into[at], &word, std::min(place.width, into.size()));
    }
  }

  void store(std::uint64_t address, std::span<const std::byte> from) override {
    const Place place = locate(address, from.size(), true);
    for (std::size_t at = 0; at < from.size(); at += place.width) {
      std::uint64_t word = 0;
      std::memcpy(&word, &from[at], place.width);
      static_cast<void>(place.access(at, false, place.in_order(word)));
    }
  }

 private:
  struct Window {
    std::atomic<std::uint64_t> start{0};
    std::weak_ptr<Afu> afu;
  };

  /// An operand, as registers of `width` bytes.
  struct Place {
    std::shared_ptr<Afu> afu;
    std::size_t offset;
    std::size_t width;
    bool is_big_endian;

    [[nodiscard]] std::uint64_t in_order(std::uint64_t word) const {
      return is_big_endian ? __builtin_bswap64(word) >> (64 - 8 * width) : word;
    }
    [[nodiscard]] std::uint64_t access(std::size_t at, bool read, std::uint64_t data) const {
      try {
        return afu->device->context.access({.data = data,
                                            .offset = static_cast<std::uint32_t>(offset + at),
                                            .read = read,
                                            .doubleword = width == 8});
      } catch (const SystemError&) {
        throw SystemError(EIO,
                          "the AFU is detached, its card has stopped, or this is a forked child");
      }
    }
  };

  [[nodiscard]] const Window* window_at(std::uint64_t address) const {
    return std::ranges::find_if(windows_, [address](const Window& window) {
      return window.start != 0 && address - window.start < psl::kMmioBytes;
    });
  }

  Place locate(std::uint64_t address, std::size_t bytes, bool is_store) {
    const Window& window = *window_at(address);
    std::unique_lock lock(mutex_);
    std::shared_ptr<Afu> afu = window.afu.lock();
    lock.unlock();
    if (!afu || afu->mapping == Afu::Mapping::None)
      throw SystemError(EIO, "the registers have been unmapped, or their handle freed");
    runtime::Context& context = afu->device->context;
    const std::size_t offset = address - window.start;
    if (offset + bytes > context.slot().window.bytes) {
      throw SystemError(EINVAL, fmt::format("offset {:#x} is beyond the context's {} bytes", offset,
                                            context.slot().window.bytes));
    }
    const bool is_capi = context.card().axi() == nullptr;
    const bool is_part_of_word = !is_store && offset % 4 + bytes <= 4;
    const std::size_t width = bytes % 8 == 0 ? 8 : 4;
    if (!is_part_of_word && (bytes % 4 != 0 || offset % (is_capi ? width : 4) != 0)) {
      throw SystemError(
          EINVAL, fmt::format("it is a {}-byte {} at offset {:#x}, but registers are aligned words "
                              "of 4 or 8 bytes",
                              bytes, is_store ? "store" : "load", offset));
    }
    return {std::move(afu), offset, width, is_capi};
  }

  std::mutex mutex_;
  std::array<Window, 256> windows_;
  std::size_t turn_ = 0;
};

}  // namespace
}  // namespace caper::cxl

using namespace caper::cxl;

int cxl_mmio_ptr(cxl_afu_h* afu, void** mmio_ptrp) {
  return boundary([&] {
    const std::shared_ptr<Afu> found = find(afu);
    require(found->mapping != Afu::Mapping::None, EINVAL);
    found->opened();
    required(mmio_ptrp) = nullptr;
    static auto* const windows = new MmioWindows;
    *mmio_ptrp = windows->pointer_for(found);
  });
}
