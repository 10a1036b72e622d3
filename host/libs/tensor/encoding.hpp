// From the public types to the AFU's list.
#pragma once

#include <atomic>
#include <caper/tensor/accelerator.hpp>

#include "afu/tensor/isa/plan/plan.hpp"

namespace caper::tensor::detail {

struct Encoded {
  static const Encoded& of(const Operation& operation) { return *operation.encoded_; }

  /// Throws core::InvalidOperation if it is wrong.
  void check(const core::MachineConfig& config) const;
  /// As the AFU is to have it in a job of that precision.
  [[nodiscard]] core::Operation for_job(Precision precision) const;

  core::Operation wire;
  /// A mistake in the arguments that `wire` can't represent.
  std::string fault;
  /// Names the accelerator and the precision that last took it, which need not check it again.
  mutable std::atomic<std::uint64_t> accepted_by = 0;
};

/// Builds one operation, and keeps its first mistake for the job to report.
class Encoder {
 public:
  /// The tensors are by slot.
  Encoder(Feature code, std::initializer_list<Tensor> tensors);

  core::Operation* operator->() { return &encoded_->wire; }
  Encoder& flag(core::Flag flag, bool on);
  Encoder& fail(const std::string& cause);
  /// Makes the axes of the input, and of outputs that have its shape or reduce it, the last.
  Encoder& along(const Shape& axes);
  Encoder& window(const Pair& kernel, const Pair& stride, const Padding& padding,
                  const Pair& dilation);

  operator Operation() const { return Operation(encoded_); }

 private:
  void put(std::size_t slot, const Tensor& tensor);
  void restore_reduced_axes(std::size_t slot, unsigned axes);

  std::shared_ptr<Encoded> encoded_;
};

std::optional<std::size_t> axis_in(std::size_t rank, std::int64_t axis);

/// Throws std::invalid_argument.
core::Arguments arguments_for(const Design& design, Precision precision, unsigned threads = 1);

}  // namespace caper::tensor::detail
