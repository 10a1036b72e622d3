#include "attach/loan.hpp"

#include <fmt/core.h>

namespace caper::tool {
namespace {

using namespace std::chrono_literals;

// A target may exit as soon as it has seen the AFU's last store, while the job's tail still runs.
constexpr auto kGraceAfterTarget = 1s;
constexpr auto kLongestPollPause = 2ms;

runtime::CardConfig completed(runtime::CardConfig config, psl::CoherenceBus& fabric, pid_t target) {
  config.target = target;
  config.coherence_bus = &fabric;
  return config;
}

runtime::View usual_view_of(runtime::Card& card) {
  try {
    return card.usual_view();
  } catch (const SystemError& error) {
    if (*error.what() != '\0') throw;
    throw CutShort("", {.exit_code = kStatusSimulationFailed});
  }
}

}  // namespace

Loan::Loan(const memory::TargetProcess& process, runtime::CardConfig config,
           const AttachOptions& options, const EarlyEnd& early_end)
    : process_(process),
      early_end_(early_end),
      memory_(process, {.may_stop = options.stop_target}),
      card_(completed(std::move(config), fabric_, process.pid())),
      context_(card_, usual_view_of(card_)) {}

template <typename Call>
auto Loan::with_reason(Call call) {
  try {
    return call();
  } catch (const SystemError&) {
    check_memory();
    // The card has said why.
    throw CutShort("", {.exit_code = kStatusSimulationFailed});
  }
}

void Loan::start(std::uint64_t wed) {
  with_reason([&] {
    context_.attach(wed, std::min<unsigned>(card_.descriptor().interrupts, psl::kMaxInterrupts),
                    memory_);
  });
}

void Loan::finish() {
  context_.close();
  check_memory();
}

std::uint64_t Loan::access(const psl::MmioAccess& access) {
  return with_reason([&] { return context_.access(access); });
}

psl::Statistics Loan::statistics() {
  return with_reason([&] { return context_.statistics(); });
}

runtime::Event Loan::next_event() {
  std::optional<runtime::Event> event;
  wait_until([&] { return (event = context_.events().try_take()).has_value(); });
  return event.value_or(runtime::Event{});
}

void Loan::wait_until(const std::function<bool()>& condition) {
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
      throw CutShort(fmt::format("the AFU has {}, so what is awaited will not come",
                                 failed ? "stopped with an error" : "ended its job"),
                     {.exit_code = simulation_failed ? kStatusSimulationFailed : kStatusJobFailed});
    }
    check();
    events.await_change(seen,
                        std::min<Clock::duration>((Clock::now() - start) / 8, kLongestPollPause));
  }
}

void Loan::check() {
  const std::optional<Ending> ending = early_end_.due();
  if (!ending || ending->timed_out) check_memory();
  if (ending) throw CutShort(early_end_.explanation(), *ending);
  const Clock::time_point now = Clock::now();
  if (process_.is_there()) target_seen_ = now;
  if (now - target_seen_ > kGraceAfterTarget) {
    throw CutShort(process_.why_gone(), {.exit_code = kStatusJobFailed});
  }
}

void Loan::check_memory() const {
  if (const std::string* trouble = memory_.trouble()) {
    throw CutShort(*trouble,
                   {.exit_code = memory_.has_lost_target() ? kStatusJobFailed : kStatusRefused});
  }
}

}  // namespace caper::tool
