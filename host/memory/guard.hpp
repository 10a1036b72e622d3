// Loads and stores that fail instead of crashing. They need signal_chain::install() first.
// Sizes are powers of two up to a line, and addresses are aligned to them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "psl_model/interface/address_space.hpp"

namespace caper::memory::guard {

/// Reads aligned words until two passes agree, so that a flag is not seen without its payload.
bool load(std::uint64_t address, std::byte* into, std::size_t size);

/// Writes each byte once, in aligned words, ascending. memcpy may store a flag twice.
bool store(std::uint64_t address, const std::byte* from, std::size_t size);

/// Any range, each of whose lines is treated as by those two. Returns how many bytes were moved.
std::size_t transfer(const psl::Range& range);

/// A psl::Guard.
bool run(void (*work)(void*), void* argument);

/// Up to 16 bytes.
psl::Swap compare_and_swap(std::uint64_t address, const std::byte* expected,
                           const std::byte* desired, std::size_t size);

/// Whether the byte can be stored to. It keeps its value, whatever other threads do meanwhile.
bool writable(std::uint64_t address);

/// For the fault handler. It does not return if this thread is inside one of the above.
void escape_if_active();

}  // namespace caper::memory::guard
