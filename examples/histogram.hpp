// The registers of the histogram AFU, for both sides.
#pragma once

#include <array>
#include <caper/layout.hpp>

using Histogram = std::array<std::uint64_t, 256>;

inline constexpr caper::Register<caper::HostPtr<const std::uint8_t>> kBytes{0x100};
inline constexpr caper::Register<caper::HostPtr<Histogram>> kTotals{0x108};
/// Writing it sets the AFU off. It adds to the totals, and interrupts.
inline constexpr caper::Register<std::uint64_t> kLength{0x110};
inline constexpr caper::Register<const std::uint32_t> kRounds{0x118};
