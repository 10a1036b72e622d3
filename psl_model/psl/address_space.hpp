#pragma once

#include <cstddef>
#include <span>

#include "psl/protocol.hpp"

namespace caper::psl {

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

  /// A hint that this line will soon be accessed.
  virtual void expect(Address /*address*/) {}
};

}  // namespace caper::psl
