// The flags that choose cards and their model, for `caper run`, `serve` and `attach`.
#pragma once

#include <chrono>

#include "cli/command_line.hpp"
#include "run/cards.hpp"

namespace caper::tool {

/// `own`, and then the common ones. --afu is the caller's to describe.
std::vector<Flag> with_card_flags(std::vector<Flag> own);
CardSetOptions read_cards(const CommandLine& line);
/// The first one given of those that shape a card, or null.
const char* model_flag_given(const CommandLine& line);

std::optional<fs::path> read_wave(const CommandLine& line);
std::optional<std::uint64_t> read_number(const CommandLine& line, const char* name);
std::optional<std::chrono::duration<double>> read_timeout(const CommandLine& line);

}  // namespace caper::tool
