// What a pin outside the interfaces is for, to judge by its name and its use.
#pragma once

#include "tools/lib/build/axi/binding.hpp"

namespace caper::tool::build {

bool is_clock(const Pin& pin);

/// Whether it is active low, if it is a reset. `pins` are all of the design's.
std::optional<bool> reset_sense(const Pin& pin, const std::vector<Pin>& pins);

/// In either direction.
bool names_clock_or_reset(const Pin& pin);

bool is_clock_enable(const Pin& pin);

/// By a word of its own, such as the `n` of `irq_n`.
bool is_named_active_low(const Pin& pin);

/// Surely is for names such as `irq`, and Perhaps for `done` and `error`.
enum class IsInterrupt : std::uint8_t { Surely, Perhaps, No };
IsInterrupt is_interrupt(const Pin& pin);

bool acknowledges(const Pin& input, const Pin& interrupt);

/// The index of the clock that times a port, unless that is in doubt.
std::optional<std::size_t> clock_of(const psl::AxiPort& port, const std::vector<Pin>& clocks);

}  // namespace caper::tool::build
