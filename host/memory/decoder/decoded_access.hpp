// The interface of the decoder, a library of its own that only a program with trapped pages loads.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace caper::memory {

inline constexpr std::size_t kWidestOperand = 64;

struct DecodedAccess {
  std::uint64_t address = 0;
  std::size_t bytes = 0;
  bool reads = false;
  bool writes = false;
  std::size_t length = 0;  ///< Of the instruction.
  const char* mnemonic = "an unknown instruction";
};

/// A copy of an instruction that works on `operand` in place of its own, and then traps.
struct Stub {
  alignas(kWidestOperand) std::array<std::byte, kWidestOperand> operand;
  std::array<std::uint8_t, 32> code;
};

/// For the instruction at which `context` stands. False if no such copy would do what it does. Safe
/// in a signal handler.
extern "C" [[gnu::visibility("default")]] bool caper_decode_access(const ucontext_t& context,
                                                                   DecodedAccess& access,
                                                                   Stub& stub);

}  // namespace caper::memory
