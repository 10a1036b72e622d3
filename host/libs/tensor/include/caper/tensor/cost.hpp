// What a job would cost, without a card and without touching its tensors. Include
// <caper/tensor.hpp>. docs/model/tensor-hardware.md describes the model.
#pragma once

#include <caper/card.hpp>
#include <caper/tensor/operations.hpp>

namespace caper::tensor {

// So that this namespace is enough to write its options.
using caper::CardOptions;
using caper::Link;
using caper::Speed;

/// The hardware that is modelled. The defaults are those of tensor-rtl.
struct Design {
  std::int64_t array_size = 16;        ///< Rows and columns: a power of two from 2 to 256.
  std::int64_t vector_width = 16;      ///< Lanes: 1 to 4,096.
  std::int64_t scratchpad_kib = 4096;  ///< 64 to 262,144.
  std::int64_t float32_passes = 4;     ///< Assumed: how many times slower float32 is, 1 to 16.
  /// Of the array and the service layer alike. It is the profile's unless given.
  std::optional<double> clock_mhz{};
};

/// All are assumed, and none is measured. Put in your own.
struct EnergyAssumptions {
  double float32_multiply_add_pj = 4.6;
  double bfloat16_multiply_add_pj = 2.0;
  double int8_multiply_add_pj = 0.3;
  double lane_operation_pj = 4.6;
  double scratchpad_pj_per_byte = 12.5;
  double memory_pj_per_byte = 160;
  double idle_watts = 0;
};

/// Modelled, from the fetch of the first operation to the last store.
struct Cost {
  double cycles = 0;
  double seconds = 0;
  double bytes_read = 0;  ///< Across the link, in whole lines.
  double bytes_written = 0;
  double multiply_adds = 0;
  double array_utilisation = 0;  ///< The share of its cells' cycles that do one, or a pass of one.
  double joules = 0;
};

/// Throws OperationError for a job that is wrong, and std::invalid_argument for such a design.
Cost estimate(const Job& job, const Design& design = {}, const Link& link = Link::of({}),
              const EnergyAssumptions& energy = {});

}  // namespace caper::tensor
