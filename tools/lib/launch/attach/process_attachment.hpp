#pragma once

#include "host/memory/target/target_memory.hpp"
#include "host/runtime/context.hpp"
#include "host/runtime/local_card.hpp"
#include "tools/lib/launch/attach/attach.hpp"
#include "tools/lib/launch/attach/watchdog.hpp"

namespace caper::tool::launch {

/// Ends `caper attach` early, though with its summary and statistics.
struct AttachAborted : std::runtime_error {
  AttachAborted(const std::string& message, const Termination& how)
      : runtime_error(message), termination(how) {}

  Termination termination;
};

/// A card that works on a target's memory. When this is destroyed, it does so no more. Its calls
/// throw AttachAborted.
class ProcessAttachment {
 public:
  ProcessAttachment(const memory::TargetProcess& process, runtime::CardConfig config,
                    const AttachOptions& options, const AttachWatchdog& watchdog);

  void start(std::uint64_t wed);
  /// Throws if there is a reason to end that no wait has come upon.
  void finish();

  [[nodiscard]] const memory::TargetProcess& process() const { return process_; }
  [[nodiscard]] const psl::Parameters& parameters() const { return card_.config().parameters; }
  memory::TargetMemory& memory() { return memory_; }
  [[nodiscard]] runtime::Window window() const { return context_.slot().window; }
  [[nodiscard]] bool has_axi_ports() const { return card_.axi() != nullptr; }

  std::uint64_t access(const psl::MmioAccess& access);
  psl::Statistics statistics();
  runtime::Event next_event();
  /// Polls for as long as the AFU can still make it true.
  void wait_until(const std::function<bool()>& condition);
  /// For any loop that waits. It throws for a signal, the time-out, and trouble with the target.
  void check();

 private:
  using Clock = std::chrono::steady_clock;

  template <typename Call>
  auto translate_errors(Call call);
  void check_memory() const;

  const memory::TargetProcess& process_;
  const AttachWatchdog& watchdog_;
  Clock::time_point target_seen_ = Clock::now();
  memory::TargetMemory memory_;
  psl::CoherenceBus coherence_bus_;
  runtime::LocalCard card_;
  runtime::Context context_;
};

}  // namespace caper::tool::launch
