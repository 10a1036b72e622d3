#include "host/libs/tensor/submission.hpp"

#include "afu/tensor/isa/plan/check.hpp"
#include "afu/tensor/isa/plan/overlap.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "host/libs/tensor/encoding.hpp"
#include "psl_model/interface/protocol.hpp"

namespace caper::tensor {
namespace {

std::string describe_fault(const core::Operation& operation, std::uint64_t address) {
  const auto roles = core::traits_of(operation.code).roles;
  const char* name = nullptr;
  for (std::size_t slot = 0; slot < roles.size(); ++slot) {
    const core::View& view = operation.tensors[slot];
    if (!view || core::product(view.shape) == 0) continue;
    if (roles[slot].relative) {
      if (name == nullptr) name = "a block that the table points to";
      continue;
    }
    // A read's address is that of its line.
    const auto [begin, end] = core::bounds_of(view);
    if (address < psl::line_of(begin) || address >= end) continue;
    return fmt::format("the program can't {} {} at {:#x}", roles[slot].output ? "write" : "read",
                       roles[slot].name, address);
  }
  return fmt::format("the program can't read {} at {:#x}", name != nullptr ? name : "the list",
                     address);
}

[[noreturn]] void throw_failure(const detail::Submitted& submitted, const core::WireJob& job) {
  const std::size_t index = job.results.finished;
  if (index >= submitted.operations.size()) {
    throw JobError(submitted.card, "the AFU refused the job", job.status);
  }
  const core::Operation& operation = detail::Encoded::of(submitted.operations[index]).wire;
  const std::string_view name = core::name_of(operation.code);
  if (job.status == CAPER_JOB_BAD_ADDRESS) {
    throw OperationError(submitted.card, index, name, describe_fault(operation, job.fault_address),
                         job.status, job.fault_address);
  }
  const std::string cause = job.results.bad_index != 0
                                ? fmt::format("an index lies beyond the table's {} rows",
                                              operation.tensors[core::kTable].shape[core::kColumn])
                            : job.status == CAPER_JOB_FAILED ? "the service layer refused an access"
                                                             : "the AFU refused it";
  throw OperationError(submitted.card, index, name, cause, job.status);
}

}  // namespace

OperationError::OperationError(const std::string& context, std::size_t index, std::string_view name,
                               const std::string& cause, std::uint64_t status,
                               std::optional<std::uint64_t> address)
    : JobError(context, fmt::format("operation {} ({}): {}", index, name, cause), status, address),
      index_(index) {}

bool Submission::ready() const { return submitted_->future.ready(); }

Report Submission::wait(Limit limit) const {
  const core::WireJob job = submitted_->future.wait(limit);
  if (job.status != CAPER_JOB_DONE) throw_failure(*submitted_, job);
  return {.cycles = job.results.cycles,
          .seconds = static_cast<double>(job.results.cycles) / submitted_->clock_mhz / 1e6,
          .array_busy_cycles = job.results.array_cycles};
}

}  // namespace caper::tensor
