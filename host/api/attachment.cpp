#include "host/api/attachment.hpp"

#include <fmt/core.h>

#include <thread>

#include "host/memory/own_memory.hpp"

namespace caper::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// A small job at fast speed is over before a sleep could begin.
constexpr Seconds kYieldingPeriod = 200us;
constexpr Seconds kLongestPollSleep = 1ms;
constexpr Seconds kLongestSleep = 1h;

Statistics public_counts(const psl::Statistics& counts, const psl::Parameters& parameters) {
  return {.cycles = counts.cycles,
          .seconds = static_cast<double>(counts.cycles) / parameters.clock_mhz / 1e6,
          .bursts = counts.burst_count,
          .host_dependent_bursts = counts.host_dependent_bursts,
          .commands = counts.commands,
          .bytes_read = counts.bytes_read,
          .bytes_written = counts.bytes_written,
          .cache_hits = counts.hits,
          .cache_misses = counts.misses,
          .tlb_misses = counts.tlb_misses,
          .interrupts = counts.interrupts,
          .faults = counts.faults};
}

}  // namespace

template <typename Call>
auto Attachment::with_reason(Call call) {
  try {
    return call();
  } catch (const SystemError&) {
    throw_why_over();
  }
}

Attachment::Attachment(std::shared_ptr<const OpenCard> card, runtime::View view, std::uint64_t wed)
    : card_(std::move(card)), context_(*card_->card, view) {
  try {
    context_.attach(wed, std::min<unsigned>(card_->descriptor.interrupts, psl::kMaxInterrupts),
                    card_->trusted_addresses ? memory::trusted_memory() : memory::own_memory());
  } catch (const SystemError&) {
    throw_if_failed();
    throw;
  }
}

std::uint32_t Attachment::own_registers() const {
  if (slot().view != runtime::View::Master) return 0;
  return runtime::window_of(card_->layout, slot().handle).offset;
}

std::uint64_t Attachment::access(const psl::MmioAccess& access, runtime::Writer writer) {
  return with_reason([&] { return context_.access(access, writer); });
}

void Attachment::detach() noexcept {
  if (card_->card->abandoned()) return;
  const timeline::Call call;
  const std::lock_guard lock(detaching_);
  try {
    if (!events().closed()) at_detach_ = ask_for_statistics();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): statistics() will say why.
  }
  context_.close();
}

Statistics Attachment::statistics() {
  require_own_process();
  const std::lock_guard lock(detaching_);
  return at_detach_ ? *at_detach_ : ask_for_statistics();
}

Statistics Attachment::ask_for_statistics() {
  return with_reason(
      [&] { return public_counts(context_.statistics(), context_.card().config().parameters); });
}

Event Attachment::translate(const runtime::Event& event) {
  switch (event.kind) {
    case runtime::Event::Kind::Interrupt:
      return {.interrupt = static_cast<unsigned>(event.value)};
    case runtime::Event::Kind::Fault:
      return {.kind = Event::Kind::Fault,
              .address = event.value,
              .store = event.store,
              .cause = event.cause};
    default:
      return {.kind = Event::Kind::AfuError,
              .code = event.value,
              .address = address_of_error(event.value).value_or(0),
              .cause = event.cause};
  }
}

// Caper's kit and cells keep a caper_error_record. Another AFU's buffer is unlikely to pass for
// one.
std::optional<std::uint64_t> Attachment::address_of_error(std::uint64_t code) {
  try {
    runtime::Card& card = context_.card();
    const psl::Descriptor descriptor = card.descriptor();
    const auto word = [&](std::uint64_t offset) {
      return __builtin_bswap64(card.read_descriptor_word(
          static_cast<std::uint32_t>(descriptor.error_buffer_offset + offset)));
    };
    if (!descriptor.has_error_buffer() || word(0) != code) return std::nullopt;
    const std::uint64_t address = word(8);
    return address != 0 ? std::optional(address) : std::nullopt;
  } catch (const SystemError&) {
    return std::nullopt;
  }
}

void Attachment::require_own_process() const {
  if (card_->card->abandoned()) throw DetachedError(name(), kInForkedChild);
}

void Attachment::throw_if_failed() {
  require_own_process();
  if (const auto failure = events().failure()) {
    throw AfuError(name(), failure->cause, failure->value, address_of_error(failure->value));
  }
}

void Attachment::check() {
  throw_if_failed();
  if (const auto fault = events().take_fault())
    throw FaultError(name(), fault->cause, fault->value);
}

const AxiDesign& Attachment::axi(const char* wanted) const {
  if (card_->axi) return *card_->axi;
  throw OpenError(name(), fmt::format("the AFU has no AXI ports, and so no {}", wanted));
}

void Attachment::throw_why_over() {
  throw_if_failed();
  if (events().is_cut_off()) throw DetachedError(name(), events().why_cut_off());
  const bool ended = events().ended() && !events().closed();
  throw DetachedError(name(), ended ? "the AFU has ended (ah_jdone), so nothing more will come"
                                    : "the AFU is detached");
}

bool Attachment::is_over() { return events().closed() || events().ended() || events().failure(); }

bool Attachment::await(const std::function<bool()>& condition, Deadline& deadline, Watch watch) {
  const timeline::Call call(timeline::Call::Purpose::Wait);
  timeline::ThreadClock* clock = call.clock();
  const std::uint64_t results = clock != nullptr ? clock->results() : 0;
  context_.before_look(call);
  const bool is_met = watch_for(call, condition, deadline, watch == Watch::Memory);
  // A condition that asks a future or reads a register knows better when its result came.
  if (is_met && clock != nullptr && clock->results() != results && !clock->is_polling())
    return true;
  using Signal = runtime::ContextTimer::Signal;
  context_.note_look(call, is_met, watch == Watch::Events ? Signal::Interrupt : Signal::Memory);
  return is_met;
}

bool Attachment::watch_for(const timeline::Call& call, const std::function<bool()>& condition,
                           Deadline& deadline, bool polls) {
  const Limit& limit = deadline.limit;
  require_own_process();
  const auto advance = [this](psl::Cycle until) {
    try {
      return context_.advance(until);
    } catch (const SystemError&) {
      return psl::kNever;
    }
  };
  psl::Cycle cycle = limit.cycles_ ? advance(0) : 0;
  if (!deadline.cycle)
    deadline.cycle = cycle + std::min(limit.cycles_.value_or(0), psl::kNever - cycle);
  const psl::Cycle last_cycle = *deadline.cycle;
  for (const auto start = Clock::now();;) {
    const std::uint32_t seen = events().changes();
    const bool over = is_over();
    if (condition()) return true;
    if (over) throw_why_over();
    if (limit.cycles_) {
      if (cycle >= last_cycle) return false;
      cycle = advance(call.pass_time() ? advance(0) + 1 : last_cycle);
      continue;
    }
    const Clock::time_point now = Clock::now();
    const Seconds waited = now - start;
    const Seconds left = limit.time_ ? *limit.time_ - Seconds(now - deadline.start) : kLongestSleep;
    if (!(left.count() > 0)) return false;
    if (call.pass_time()) continue;
    if (polls && waited < kYieldingPeriod) {
      std::this_thread::yield();
      continue;
    }
    const Seconds sleep = polls ? std::min(waited / 8, kLongestPollSleep) : kLongestSleep;
    events().await_change(seen, std::chrono::ceil<std::chrono::nanoseconds>(std::min(left, sleep)));
  }
}

void Attachment::require(const std::function<bool()>& condition, Deadline& deadline, Watch watch,
                         const char* awaited) {
  if (await(condition, deadline, watch)) return;
  const Limit& limit = deadline.limit;
  throw TimeoutError(
      name(), limit.cycles_
                  ? fmt::format("{} within {} cycles", awaited, *limit.cycles_)
                  : fmt::format("{} within {:g} s", awaited, limit.time_.value_or(0s).count()));
}

}  // namespace caper::detail
