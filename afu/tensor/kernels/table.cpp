#include "afu/tensor/kernels/table.hpp"

namespace caper::tensor::core::CAPER_ISA {

const Kernels kKernels{CAPER_ISA_NAME, kMostRows, kWidePanel, widen, narrow, round,
                       quantise,       transpose, multiply,
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
                       multiply_bytes,
#else
                       nullptr,
#endif
                       finish,         map,       row_pass,   weigh, pool,   convolve_depthwise};

}  // namespace caper::tensor::core::CAPER_ISA
