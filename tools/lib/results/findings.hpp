// For each limit, what a card's counts show of it, and what would relieve it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "tools/lib/results/attribution.hpp"

namespace caper::tool::results {

struct Finding {
  std::string evidence;
  std::string advice;
  std::vector<std::string> trial{};
};

struct Wording {
  const char* limit;
  const char* title;
  const char* phrase;
  Finding (*find)(const Attribution&);
};

/// By Limit.
extern const std::array<Wording, kLimitCount> kWordings;

}  // namespace caper::tool::results
