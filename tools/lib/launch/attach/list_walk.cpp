#include "tools/lib/launch/attach/list_walk.hpp"

#include <caper/afu/walk.h>
#include <fmt/core.h>

#include "tools/lib/results/figures.hpp"

namespace caper::tool::launch {
namespace {

/// How many nodes a list has if it leads back into itself, where the AFU would never end; else 0.
/// By Brent's method, which needs no memory of them.
std::uint64_t nodes_in_loop(ProcessAttachment& attachment, const WalkOptions& options,
                            psl::Address head) {
  constexpr std::uint64_t kStepsPerCheck = 4096;
  std::uint64_t steps = 0;
  const auto next = [&](psl::Address node) {
    if (++steps % kStepsPerCheck == 0) attachment.check();
    psl::Address link = 0;
    const bool readable =
        node != 0 && attachment.process().peek(node + options.next_offset,
                                               std::as_writable_bytes(std::span(&link, 1)));
    return readable ? link : 0;
  };
  std::uint64_t period = 1;
  psl::Address mark = head;
  psl::Address ahead = next(head);
  for (std::uint64_t span = 1; ahead != 0 && ahead != mark; ahead = next(ahead), ++period) {
    if (period != span) continue;
    mark = ahead;
    span *= 2;
    period = 0;
  }
  if (ahead == 0) return 0;
  const std::uint64_t most = steps;
  mark = ahead = head;
  for (std::uint64_t i = 0; i < period; ++i) ahead = next(ahead);
  std::uint64_t nodes = period;
  for (; mark != ahead && nodes < most; ++nodes) {
    mark = next(mark);
    ahead = next(ahead);
  }
  return nodes;
}

}  // namespace

void walk_list(ProcessAttachment& attachment, const WalkOptions& options, psl::Address head) {
  const std::uint64_t looping = options.limit == 0 ? nodes_in_loop(attachment, options, head) : 0;
  caper_walk_job job{};
  job.head = reinterpret_cast<const void*>(head);
  job.next_offset = static_cast<std::int64_t>(options.next_offset);
  job.value_offset = static_cast<std::int64_t>(options.value_offset);
  job.value_size = options.value_size;
  job.node_limit = options.limit + looping;
  job.flags = CAPER_JOB_FLAG_INTERRUPT;
  attachment.memory().own_line() = std::bit_cast<psl::Line>(job);
  attachment.start(memory::TargetMemory::kOwnLine);
  while (attachment.next_event().kind != runtime::Event::Kind::Interrupt) continue;
  const psl::Cycle cycles = attachment.statistics().cycles;
  attachment.finish();

  job = std::bit_cast<caper_walk_job>(attachment.memory().own_line());
  const auto stopped_at = reinterpret_cast<std::uintptr_t>(job.stopped_at);
  if (job.status == CAPER_JOB_BAD_ADDRESS) {
    throw AttachAborted(
        fmt::format("after {} nodes the list leads to {:#x}, which the target can't "
                    "read; check the head (a pointer to the list needs a *) and the offsets",
                    job.count, stopped_at),
        {.exit_code = kStatusJobFailed});
  }
  if (job.status != CAPER_JOB_DONE) {
    throw AttachAborted(
        fmt::format("the walk ended with status {}; --walk needs an AFU that takes the job "
                    "of caper/afu/walk.h",
                    job.status),
        {.exit_code = kStatusJobFailed});
  }
  fmt::print("length: {}\nsum: {}\nmodelled time: {} ({} cycles)\n", job.count, job.sum,
             results::modelled_time(cycles, attachment.parameters().clock_mhz), cycles);
  if (std::fflush(stdout) != 0)
    throw AttachAborted("can't write to standard output", {.exit_code = kStatusRefused});
  if (stopped_at == 0) return;
  say(looping != 0
          ? fmt::format("the list leads back to {:#x}; each node is counted once", stopped_at)
          : fmt::format("--limit has ended the walk; the next node is at {:#x}", stopped_at));
}

}  // namespace caper::tool::launch
