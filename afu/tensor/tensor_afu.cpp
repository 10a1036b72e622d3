// tensor: follows a list of operations on the program's own arrays. Its job is in layout.hpp.
#include <cfenv>

#include "afu/tensor/isa/plan/check.hpp"
#include "afu/tensor/isa/plan/lowering.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "afu/tensor/work/pipeline.hpp"

namespace caper::tensor::core {

class TensorAfu : public afu::JobAfu<WireJob> {
 public:
  static constexpr Descriptor kDescriptor{.device = kDeviceId};
  static constexpr unsigned kTags = core::kTags;
  // The results from `features` on describe the machine and its timing.
  static constexpr afu::TwinRules kTwinRules{
      .unchecked_offset = offsetof(WireJob, results) + offsetof(Results, features),
      .unchecked_bytes = sizeof(Results) - offsetof(Results, features),
      .begins_with_query = true};

  // The card's thread has inherited the program's, which may flush denormals or trap.
  TensorAfu() { std::fesetenv(FE_DFL_ENV); }

  afu::Task<> run(WireJob& job) override {
    const std::uint64_t began = afu::cycle();
    const std::uint64_t busy_before = pipeline_.busy_cycles();
    job.results.features = kEveryFeature;
    job.results.machine = job.arguments.machine;
    try {
      check_machine(job.arguments);
      pipeline_.use_threads(job.arguments.threads);
      co_await follow(job.arguments, job.results);
    } catch (const InvalidOperation& refusal) {
      throw afu::InvalidJob(refusal.what());
    } catch (const BadIndex&) {
      job.results.bad_index = 1;
      throw;
    }
    job.results.array_cycles = pipeline_.busy_cycles() - busy_before;
    job.results.cycles = afu::cycle() - began;
  }

 private:
  afu::Task<> follow(const Arguments& arguments, Results& results) {
    const MachineConfig config(arguments);
    for (auto at = arguments.first; at; at = operation_.next, ++results.finished) {
      co_await fetch(at);
      check(operation_, config);
      const Lowering lowering(operation_);
      for (Index part = 0; part < lowering.parts(); ++part) {
        afu::Task<> running = pipeline_.run(lowering.part(part), config);
        co_await running;
      }
    }
  }

  afu::Task<> fetch(HostPtr<const Operation> at) {
    constexpr std::size_t kCommonBytes = offsetof(Operation, tensors) + kCommonSlots * sizeof(View);
    operation_ = {};
    const std::span bytes = std::as_writable_bytes(std::span(&operation_, 1));
    co_await afu::read(at.as<std::byte>(), bytes.first(kCommonBytes));
    if (!is_operation(operation_.code)) co_return;
    const std::size_t slots = slots_of(operation_);
    if (slots <= kCommonSlots) co_return;
    co_await afu::read(at.as<std::byte>(kCommonBytes),
                       bytes.subspan(kCommonBytes, (slots - kCommonSlots) * sizeof(View)));
  }

  Operation operation_;
  Pipeline pipeline_;
};

}  // namespace caper::tensor::core

CAPER_EXPORT_AFU(caper::tensor::core::TensorAfu);
