#include "afu/tensor/kernels/table.hpp"

namespace caper::tensor::core::CAPER_ISA {

const Kernels kKernels{CAPER_ISA_NAME, kMostRows, kWidePanel, widen, narrow,   round,
                       transpose,      multiply,  finish,     map,   row_pass, pool};

}  // namespace caper::tensor::core::CAPER_ISA
