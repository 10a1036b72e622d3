// The random initial state of chaos. `caper build` has generated code call seed_variable().
#pragma once

#include <verilated.h>

#include <functional>
#include <string_view>
#include <utility>

#include "psl_model/interface/random.hpp"

namespace caper::rtl {

inline constexpr int kRandomValues = 2;

inline thread_local std::uint64_t design_seed = 0;
inline thread_local std::uint64_t variable_seed = 0;

inline void seed_verilator(std::uint64_t seed) {
  // Verilator takes a seed of 0 to mean any, and its first draws after seeding are poor.
  Verilated::threadContextp()->randSeed(static_cast<int>(psl::Random(seed).below(0x7FFF'FFFF)) + 1);
  for (int draw = 0; draw < 4; ++draw) VL_RANDOM_Q();
}

/// Called before each draw, so the elements of an array go on with one stream.
inline void seed_variable(const char* scope, const char* name) {
  if (Verilated::threadContextp()->randReset() != kRandomValues) return;
  const std::hash<std::string_view> hash;
  const std::uint64_t seed = psl::Random(design_seed ^ hash(scope)).next() ^ hash(name);
  if (std::exchange(variable_seed, seed) != seed) seed_verilator(seed);
}

}  // namespace caper::rtl
