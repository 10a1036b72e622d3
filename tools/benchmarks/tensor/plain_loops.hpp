#pragma once

#include <cstddef>

namespace caper::bench {

enum class Loop : unsigned char {
  Add,
  Multiply,
  Divide,
  Relu,
  Sqrt,
  Exp,
  Log,
  Tanh,
  Sigmoid,
  GeluErf
};

/// As the compiler vectorises it for this processor.
void run_plain_loop(Loop loop, const float* a, const float* b, float* out, std::size_t count);

}  // namespace caper::bench
