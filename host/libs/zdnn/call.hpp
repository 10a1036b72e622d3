// One call of an operation. The card has no DLFLOAT16, so the host widens the inputs for it, and
// rounds its results into the outputs' buffers.
#pragma once

#include <deque>

#include "host/libs/zdnn/descriptors.hpp"

namespace caper::zdnn {

/// This process's card, or null if it can't be opened, which is reported once.
tensor::Accelerator* accelerator();

/// A tensor's dimensions, once they are known to be within the limits.
Dims checked_dims(const zdnn_ztensor* tensor);
/// Throws Refusal unless it has those dimensions.
void require_dims(const char* name, const zdnn_ztensor* tensor, const Dims& wanted);
/// What zDNN's pointer to a ReLU's upper limit means.
float clip_from(const void* pointer);

class Call {
 public:
  /// The outputs' arrays go in the program's work area, as far as it reaches. Call this first.
  void use_work_area(void* area, std::size_t bytes) { work_area_.emplace(area, bytes); }

  /// The arrays last as long as the call.
  Dense& input(const zdnn_ztensor* tensor, zdnn_data_types type = ZDNN_DLFLOAT16,
               zdnn_data_formats format = ZDNN_FORMAT_4DFEATURE);
  /// It starts as zeros.
  Dense& output(zdnn_ztensor* tensor, const Dims& dims, zdnn_data_types type = ZDNN_DLFLOAT16);

  /// Runs a job on the card. Products of floats are in float32, or in bfloat16 if it has only that.
  static void run(std::vector<tensor::Operation> operations,
                  std::optional<tensor::Precision> precision = {});

  /// Stores the outputs, and then throws Refusal if any element was out of range.
  void finish();

 private:
  std::optional<std::pmr::monotonic_buffer_resource> work_area_;
  std::deque<Dense> inputs_;
  std::deque<std::pair<Dense, zdnn_ztensor*>> outputs_;
};

/// The body of an operation's C function.
template <typename Body>
zdnn_status operate(const char* function, Body body) {
  return guarded(function, [&] {
    Call call;
    body(call);
    call.finish();
  });
}

}  // namespace caper::zdnn
