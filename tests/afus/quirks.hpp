// An AFU that does what its job's first argument says, mostly wrong.
#pragma once

#include <caper/layout.hpp>

namespace caper::test {

enum class Quirk : std::uint8_t { Add, Throw, Hang, BadInterrupt, AbandonWrite, Increment, Fill };

struct QuirkArguments {
  Quirk quirk;
  std::uint64_t number = 0;
  HostPtr<std::uint64_t> address{};
};

using QuirkJob = Job<QuirkArguments, std::uint64_t>;

inline constexpr unsigned kQuirksAtOnce = 4;
inline constexpr Register<std::int32_t> kAddend{0x104};

// In directed mode.
inline constexpr std::uint16_t kQuirkContexts = 4;
inline constexpr Register<const std::uint64_t> kOwnHandle{0x108};
inline constexpr Register<const std::uint64_t> kAttaches{0x8};
/// A Fill waits until this is set. It then writes `number` ones, and gives the cycles that took.
inline constexpr Register<std::uint64_t> kGate{0x10};

}  // namespace caper::test
