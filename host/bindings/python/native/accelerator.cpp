#include "host/bindings/python/native/operations.hpp"
#include "host/bindings/python/native/options.hpp"
#include "host/bindings/python/native/without_gil.hpp"

namespace caper::python {
namespace {

/// An accelerator whose jobs can be interrupted. Its wrapper makes one call at a time.
class InterruptibleAccelerator {
 public:
  explicit InterruptibleAccelerator(const py::dict& keywords)
      : options_(accelerator_options_from(keywords)) {
    const auto wanted = precision_from(keywords["precision"]);
    const WithoutGil released;
    const bool has_float32 = open().capabilities().has(tensor::Feature::Float32Precision);
    precision_ =
        wanted.value_or(has_float32 ? tensor::Precision::Float32 : tensor::Precision::BFloat16);
  }

  [[nodiscard]] const char* precision() const { return precision_name(precision_); }

  std::tuple<std::uint64_t, double, std::uint64_t> run(const py::tuple& operations,
                                                       const py::object& precision) {
    tensor::Job job{.precision = precision_from(precision).value_or(precision_)};
    for (const py::handle held : operations) {
      job.operations.push_back(held.cast<const HeldOperation&>().operation);
    }
    WithoutGil released;
    const tensor::Report report = await(open().submit(job), released);
    return {report.cycles, report.seconds, report.array_busy_cycles};
  }

  Statistics statistics() { return open().statistics() - origin_; }

 private:
  tensor::Accelerator& open() {
    if (!accelerator_) accelerator_ = std::make_unique<tensor::Accelerator>(options_);
    return *accelerator_;
  }

  tensor::Report await(const tensor::Submission& submission, WithoutGil& released) {
    for (;;) {
      try {
        return submission.wait(std::chrono::milliseconds(50));
      } catch (const TimeoutError&) {
        cancel_if_signalled(released);
      }
    }
  }

  void cancel_if_signalled(WithoutGil& released) {
    try {
      released.check_signals();
    } catch (const py::error_already_set&) {
      // Only its end stops a job.
      const std::unique_ptr<tensor::Accelerator> ending = std::move(accelerator_);
      origin_ = origin_ - ending->statistics();
      throw;
    }
  }

  tensor::Options options_;
  tensor::Precision precision_ = tensor::Precision::Float32;
  std::unique_ptr<tensor::Accelerator> accelerator_;
  /// Minus the counts of the accelerators before this one.
  Statistics origin_;
};

}  // namespace

void bind_accelerator(py::module_& module) {
  py::class_<InterruptibleAccelerator>(module, "Accelerator")
      .def(py::init<const py::dict&>())
      .def("precision", &InterruptibleAccelerator::precision)
      .def("run", &InterruptibleAccelerator::run)
      .def("statistics", &statistics_of<InterruptibleAccelerator>);
}

}  // namespace caper::python
