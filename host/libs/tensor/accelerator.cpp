#include <caper/queue.hpp>
#include <deque>
#include <mutex>

#include "afu/tensor/isa/plan/check.hpp"
#include "afu/tensor/isa/plan/lowering.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "host/libs/tensor/encoding.hpp"
#include "host/libs/tensor/job_memory.hpp"
#include "host/libs/tensor/submission.hpp"

namespace caper::tensor {
namespace {

Card open_card(const Options& options) {
  detail::arguments_for(options.design, Precision::Float32, options.threads);
  CardOptions card_options = options.card;
  if (options.design.clock_mhz) {
    card_options.settings.push_back(fmt::format("psl.clock_mhz={}", *options.design.clock_mhz));
  }
  Card card(options.afu, card_options);
  const Descriptor& found = card.descriptor();
  if (found.vendor != Descriptor().vendor || found.device != core::kDeviceId) {
    throw OpenError(card.name(), "this is not a tensor AFU: use tensor or tensor-rtl");
  }
  return card;
}

}  // namespace

struct Accelerator::Parts {
  struct RunningJob {
    detail::JobMemory memory;
    std::optional<Future<core::WireJob>> future;
  };

  explicit Parts(const Options& options)
      : design(options.design),
        capabilities(options.capabilities),
        threads(options.threads),
        card(open_card(options)),
        context(card.attach()),
        queue(context, {.completion = Completion::Interrupt}) {
    const core::Results found =
        queue.submit(core::WireJob{.arguments = arguments(Precision::BFloat16)}).get().results;
    design.array_size = found.machine.array_size;
    design.vector_width = found.machine.vector_width;
    design.scratchpad_kib = found.machine.scratchpad_kib;
    design.clock_mhz = card.clock_mhz();
    for (const Feature feature : capabilities.features()) {
      if ((found.features & core::bit_of(feature)) == 0)
        capabilities = capabilities.without(feature);
    }
  }

  [[nodiscard]] core::Arguments arguments(Precision precision) const {
    return detail::arguments_for(design, precision, threads);
  }

  /// Throws core::InvalidOperation.
  void accept(const Operation& operation, Precision precision) const {
    const detail::Encoded& encoded = detail::Encoded::of(operation);
    const std::uint64_t name = number << 8 | static_cast<std::uint8_t>(precision);
    if (encoded.accepted_by == name) return;
    encoded.check(core::MachineConfig(arguments(precision)));
    if (const auto lack = capabilities.lacks(operation, precision))
      throw core::InvalidOperation(*lack);
    encoded.accepted_by = name;
  }

  static inline std::atomic<std::uint64_t> made = 0;
  std::uint64_t number = ++made;
  Design design;
  Capabilities capabilities;
  unsigned threads;
  std::mutex mutex;
  /// Before the queue, whose end stops the AFU from using them.
  std::deque<RunningJob> running_jobs;
  Card card;
  Context context;
  Queue queue;
};

Accelerator::Accelerator(const Options& options) : parts_(std::make_unique<Parts>(options)) {}
Accelerator::Accelerator(Accelerator&& other) noexcept = default;
Accelerator& Accelerator::operator=(Accelerator&& other) noexcept = default;
Accelerator::~Accelerator() = default;

Accelerator::Parts& Accelerator::parts() const {
  if (!parts_) throw std::invalid_argument("this Accelerator has been moved from");
  return *parts_;
}

Submission Accelerator::submit(const Job& job) {
  Parts& own = parts();
  std::vector<core::Operation> list;
  list.reserve(job.operations.size());
  for (const Operation& operation : job.operations) {
    try {
      own.accept(operation, job.precision);
      list.push_back(detail::Encoded::of(operation).for_job(job.precision));
    } catch (const core::InvalidOperation& refusal) {
      throw OperationError(own.card.name(), list.size(), operation.name(), refusal.what());
    }
  }
  core::WireJob wire{.arguments = own.arguments(job.precision)};

  const std::lock_guard lock(own.mutex);
  detail::JobMemory memory;
  for (auto& running_jobs = own.running_jobs; !running_jobs.empty(); running_jobs.pop_front()) {
    if (const auto& future = running_jobs.front().future; future && !future->ready()) break;
    memory = std::move(running_jobs.front().memory);
  }
  Parts::RunningJob& running =
      own.running_jobs.emplace_back(Parts::RunningJob{std::move(memory), std::nullopt});
  try {
    wire.arguments.first = running.memory.hold(list);
  } catch (const std::bad_alloc&) {
    const auto bytes = [](const core::Operation& operation) {
      return core::Lowering(operation).workspace_bytes();
    };
    const auto largest = std::ranges::max_element(list, {}, bytes);
    if (largest == list.end() || bytes(*largest) == 0) throw;
    throw OperationError(
        own.card.name(), static_cast<std::size_t>(largest - list.begin()),
        core::name_of(largest->code),
        fmt::format("there is no memory for the {} bytes of its gates", bytes(*largest)));
  }
  const Future<core::WireJob>& future = running.future.emplace(own.queue.submit(wire));
  return Submission(std::make_shared<detail::Submitted>(
      detail::Submitted{own.card.name(), own.card.clock_mhz(), job.operations, future}));
}

std::optional<std::string> Accelerator::why_not(const Operation& operation,
                                                Precision precision) const {
  try {
    parts().accept(operation, precision);
  } catch (const core::InvalidOperation& refusal) {
    return refusal.what();
  }
  return std::nullopt;
}

Cost Accelerator::estimate(const Job& job, const EnergyAssumptions& energy) const {
  return tensor::estimate(job, design(), parts().card.link(), energy);
}

std::string Accelerator::afu() const {
  // Under `caper run` the card is "card0 (tensor)".
  const std::string& name = parts().card.name();
  const std::size_t open = name.find(" (");
  if (!name.starts_with("card") || open == std::string::npos || !name.ends_with(')')) return name;
  return name.substr(open + 2, name.size() - open - 3);
}

const Capabilities& Accelerator::capabilities() const { return parts().capabilities; }

const Design& Accelerator::design() const { return parts().design; }

Statistics Accelerator::statistics() const { return parts().context.statistics(); }

}  // namespace caper::tensor
