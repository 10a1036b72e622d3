#include <vector>

#include "afu/tensor/kernels/kernels.hpp"

namespace caper::tensor::core {

namespace portable {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}

std::span<const Kernels* const> usable_kernels() {
  static const std::vector<const Kernels*> kUsable = [] {
    std::vector<const Kernels*> usable;
#if defined(__x86_64__)
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                          __builtin_cpu_supports("bmi2");
    if (has_avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq")) {
      usable.push_back(&avx512::kKernels);
    }
    if (has_avx2) usable.push_back(&avx2::kKernels);
#endif
    usable.push_back(&portable::kKernels);
    return usable;
  }();
  return kUsable;
}

}  // namespace caper::tensor::core
