#include "host/libs/zdnn/call.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <mutex>

namespace caper::zdnn {
namespace {

void check_operand(const zdnn_ztensor* tensor, zdnn_data_types type, zdnn_data_formats format) {
  checked_dims(tensor);
  require(tensor->transformed_desc->format == format, ZDNN_INVALID_FORMAT,
          "a tensor has the format {}, but needs {}", +tensor->transformed_desc->format, +format);
  require(tensor->transformed_desc->type == type, ZDNN_INVALID_TYPE,
          "a tensor has the type {}, but needs {}", +tensor->transformed_desc->type, +type);
  require(tensor->buffer != nullptr, ZDNN_INVALID_BUFFER, "a tensor has no buffer");
  require(is_aligned(tensor->buffer), ZDNN_MISALIGNED_TENSOR, "a buffer is not aligned to 4 KiB");
}

}  // namespace

tensor::Accelerator* accelerator() {
  static std::mutex mutex;
  // Never destroyed, so that the program's own exit handlers may still call the library.
  static tensor::Accelerator* card = nullptr;
  static pid_t owner = 0;
  const std::lock_guard lock(mutex);
  // A forked child can't use its parent's card.
  if (const pid_t self = getpid(); std::exchange(owner, self) != self) {
    card = nullptr;
    guarded("zdnn_init", [] { card = new tensor::Accelerator(); });
  }
  return card;
}

Dims checked_dims(const zdnn_ztensor* tensor) {
  require(tensor != nullptr && tensor->transformed_desc != nullptr, ZDNN_INVALID_BUFFER,
          "a tensor or its transformed descriptor is null");
  check_size(*tensor->transformed_desc, ZDNN_EXCEEDS_MDIS, ZDNN_EXCEEDS_MTS);
  return dims_of(*tensor->transformed_desc);
}

void require_dims(const char* name, const zdnn_ztensor* tensor, const Dims& wanted) {
  const Dims dims = checked_dims(tensor);
  require(dims == wanted, ZDNN_INVALID_SHAPE, "the transformed shape of {} is {}, but must be {}",
          name, dims, wanted);
}

float clip_from(const void* pointer) {
  const float clip = pointer != nullptr ? *static_cast<const float*>(pointer) : 0;
  require(clip >= 0 && fits(clip), ZDNN_INVALID_CLIPPING_VALUE, "the clipping value is {}", clip);
  return rounded(clip) == 0 ? tensor::kNoClip : rounded(clip);
}

Dense& Call::input(const zdnn_ztensor* tensor, zdnn_data_types type, zdnn_data_formats format) {
  check_operand(tensor, type, format);
  return inputs_.emplace_back(unstick(*tensor));
}

Dense& Call::output(zdnn_ztensor* tensor, const Dims& dims, zdnn_data_types type) {
  check_operand(tensor, type, ZDNN_FORMAT_4DFEATURE);
  require_dims("the output", tensor, dims);
  return outputs_.emplace_back(work_area_ ? Dense(dims, &*work_area_) : Dense(dims), tensor).first;
}

void Call::run(std::vector<tensor::Operation> operations,
               std::optional<tensor::Precision> precision) {
  tensor::Accelerator* const card = accelerator();
  require(card != nullptr, ZDNN_UNAVAILABLE_FUNCTION, "the card could not be opened");
  const tensor::Capabilities& capabilities = card->capabilities();
  const tensor::Job job{std::move(operations),
                        precision.value_or(capabilities.has(tensor::Feature::Float32Precision)
                                               ? tensor::Precision::Float32
                                               : tensor::Precision::BFloat16)};
  for (const tensor::Operation& operation : job.operations) {
    if (const auto lack = capabilities.lacks(operation, job.precision))
      throw Refusal(ZDNN_UNAVAILABLE_FUNCTION, *lack);
  }
  card->run(job);
}

void Call::finish() {
  bool numeric = std::ranges::all_of(inputs_, &Dense::fits_dlfloat);
  for (const auto& [dense, tensor] : outputs_) {
    stick(dense, *tensor);
    tensor->is_transformed = true;
    numeric = numeric && dense.fits_dlfloat();
  }
  require(numeric, ZDNN_ELEMENT_RANGE_VIOLATION,
          "an element is not a number, or is too large for DLFLOAT16");
}

}  // namespace caper::zdnn
