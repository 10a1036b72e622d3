#include "tools/lib/launch/attach/process_attachment.hpp"

#include <fmt/core.h>

namespace caper::tool::launch {
namespace {

using namespace std::chrono_literals;

// A target may exit as soon as it has seen the AFU's last store, while the job's tail still runs.
constexpr auto kGraceAfterTarget = 1s;
constexpr auto kLongestPollPause = 2ms;

runtime::CardConfig completed(runtime::CardConfig config, psl::CoherenceBus& coherence_bus,
                              pid_t target) {
  config.target = target;
  config.coherence_bus = &coherence_bus;
  return config;
}

runtime::View usual_view_of(runtime::Card& card) {
  try {
    return card.usual_view();
  } catch (const SystemError& error) {
    if (*error.what() != '\0') throw;
    throw AttachAborted("", {.exit_code = kStatusSimulationFailed});
  }
}

}  // namespace

ProcessAttachment::ProcessAttachment(const memory::TargetProcess& process,
                                     runtime::CardConfig config, const AttachOptions& options,
                                     const AttachWatchdog& watchdog)
    : process_(process),
      watchdog_(watchdog),
      memory_(process, {.may_stop = options.stop_target}),
      card_(completed(std::move(config), coherence_bus_, process.pid())),
      context_(card_, usual_view_of(card_)) {}

template <typename Call>
auto ProcessAttachment::translate_errors(Call call) {
  try {
    return call();
  } catch (const SystemError&) {
    check_memory();
    // The card has said why.
    throw AttachAborted("", {.exit_code = kStatusSimulationFailed});
  }
}

void ProcessAttachment::start(std::uint64_t wed) {
  translate_errors([&] {
    context_.attach(wed, std::min<unsigned>(card_.descriptor().interrupts, psl::kMaxInterrupts),
                    memory_);
  });
}

void ProcessAttachment::finish() {
  context_.close();
  check_memory();
}

std::uint64_t ProcessAttachment::access(const psl::MmioAccess& access) {
  return translate_errors([&] { return context_.access(access); });
}

psl::Statistics ProcessAttachment::statistics() {
  return translate_errors([&] { return context_.statistics(); });
}

runtime::Event ProcessAttachment::next_event() {
  std::optional<runtime::Event> event;
  wait_until([&] { return (event = context_.events().try_take()).has_value(); });
  return event.value_or(runtime::Event{});
}

void ProcessAttachment::wait_until(const std::function<bool()>& condition) {
  runtime::Events& events = context_.events();
  for (const auto start = Clock::now();;) {
    const std::uint32_t seen = events.changes();
    const bool failed = events.failure().has_value();
    const bool over = failed || events.ended() || events.closed();
    const bool done = condition();
    check_memory();
    if (done) return;
    if (over) {
      const bool simulation_failed = !card_.config().record->failure.str().empty();
      throw AttachAborted(
          fmt::format("the AFU has {}, so what is awaited will not come",
                      failed ? "stopped with an error" : "ended its job"),
          {.exit_code = simulation_failed ? kStatusSimulationFailed : kStatusJobFailed});
    }
    check();
    events.await_change(seen,
                        std::min<Clock::duration>((Clock::now() - start) / 8, kLongestPollPause));
  }
}

void ProcessAttachment::check() {
  const std::optional<Termination> termination = watchdog_.due();
  if (!termination || termination->timed_out) check_memory();
  if (termination) throw AttachAborted(watchdog_.explanation(), *termination);
  const Clock::time_point now = Clock::now();
  if (process_.is_there()) target_seen_ = now;
  if (now - target_seen_ > kGraceAfterTarget) {
    throw AttachAborted(process_.why_gone(), {.exit_code = kStatusJobFailed});
  }
}

void ProcessAttachment::check_memory() const {
  if (const std::string* trouble = memory_.trouble()) {
    throw AttachAborted(
        *trouble, {.exit_code = memory_.has_lost_target() ? kStatusJobFailed : kStatusRefused});
  }
}

}  // namespace caper::tool::launch
