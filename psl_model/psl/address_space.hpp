#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "psl/protocol.hpp"
#include "psl/range.hpp"

namespace caper::psl {

/// The unit in which the host grants access and places memory, whatever page size is modelled.
inline constexpr unsigned kHostPageShift = 12;
inline constexpr std::uint64_t kLinesInFrame = (1U << kHostPageShift) / kLineBytes;
inline constexpr std::size_t kWidestSwap = 16;

constexpr std::uint64_t line_in_frame(Address address) {
  return address / kLineBytes % kLinesInFrame;
}

enum class Swap : std::uint8_t { Swapped, Differs, Denied };

/// The memory of the attached program. An access is a power of two in size, at most a line, and
/// aligned to its size. It may block; simulated time waits for it.
class AddressSpace {
 public:
  AddressSpace() = default;
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;
  virtual ~AddressSpace() = default;

  /// False if the program itself could not make this access.
  [[nodiscard]] virtual bool read(Address address, std::span<std::byte> into) = 0;
  [[nodiscard]] virtual bool write(Address address, std::span<const std::byte> from) = 0;
  /// One step to every thread of the host. Up to kWidestSwap bytes.
  [[nodiscard]] virtual Swap compare_and_swap(Address address, const std::byte* expected,
                                              std::span<const std::byte> desired) = 0;

  /// Moves a range in order, and returns how many bytes it got through. It may stop for any reason.
  [[nodiscard]] virtual std::size_t transfer(const Range& /*range*/) { return 0; }

  /// Whether such an access would work now. It changes no byte.
  [[nodiscard]] virtual bool permits(Address address, bool store) = 0;
  /// Whether the page is in physical memory, without bringing it there.
  [[nodiscard]] virtual bool resident(Address /*address*/) { return true; }
  /// A hint that this line will soon be accessed.
  virtual void expect(Address /*address*/) {}
};

/// libcxl's prefault modes, with its values.
enum class Prefault : std::uint8_t { None, Wed, All };

/// The program that an AFU works for.
struct Attachment {
  AddressSpace* memory = nullptr;
  std::uint64_t wed = 0;
  unsigned interrupts = 0;
  Prefault prefault = Prefault::None;
};

}  // namespace caper::psl
