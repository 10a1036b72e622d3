#include "tools/benchmarks/tensor/plain_loops.hpp"

#include <cmath>

namespace caper::bench {

#if defined(__x86_64__)
[[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#endif
void run_plain_loop(Loop loop, const float* __restrict a, const float* __restrict b,
                    float* __restrict out, std::size_t count) {
#define CAPER_LOOP(name, formula)                             \
  case Loop::name:                                            \
    for (std::size_t i = 0; i < count; ++i) out[i] = formula; \
    return
  switch (loop) {
    CAPER_LOOP(Add, a[i] + b[i]);
    CAPER_LOOP(Multiply, a[i] * b[i]);
    CAPER_LOOP(Divide, a[i] / b[i]);
    CAPER_LOOP(Relu, a[i] > 0 ? a[i] : 0);
    CAPER_LOOP(Sqrt, sqrtf(a[i]));
    CAPER_LOOP(Exp, expf(a[i]));
    CAPER_LOOP(Log, logf(a[i]));
    CAPER_LOOP(Tanh, tanhf(a[i]));
    CAPER_LOOP(Sigmoid, 1 / (1 + expf(-a[i])));
    CAPER_LOOP(GeluErf, a[i] / 2 * (1 + erff(a[i] * 0.70710678F)));
  }
#undef CAPER_LOOP
}

}  // namespace caper::bench
