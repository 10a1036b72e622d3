#pragma once

#include <caper/queue.hpp>
#include <caper/tensor/accelerator.hpp>

#include "afu/tensor/isa/layout.hpp"

namespace caper::tensor::detail {

/// What a Submission needs to report on its job, or to say why it failed.
struct Submitted {
  std::string card;
  double clock_mhz;
  std::vector<Operation> operations;
  Future<core::WireJob> future;
};

}  // namespace caper::tensor::detail
