// An AFU that does what its job's first argument says, mostly wrong.
#pragma once

#include <caper/layout.hpp>

namespace caper::test {

enum class Quirk : std::uint8_t { Add, Throw, Hang, BadInterrupt, AbandonWrite, Increment };

struct QuirkArguments {
  Quirk quirk;
  std::uint64_t number = 0;
  HostPtr<std::uint64_t> address{};
};

using QuirkJob = Job<QuirkArguments, std::uint64_t>;

inline constexpr unsigned kQuirksAtOnce = 4;
inline constexpr Register<std::int32_t> kAddend{0x104};

}  // namespace caper::test
