#include "host/runtime/reporter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/base/error.hpp"
#include "host/instrument/recorder.hpp"
#include "host/runtime/short_pointer.hpp"
#include "psl_model/interface/axi_words.hpp"
#include "psl_model/interface/commands.hpp"

namespace caper::runtime {
namespace {

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

}  // namespace

template <typename Visit>
void Reporter::for_listeners(unsigned context, Visit visit) const {
  if (context == psl::kEveryContext) {
    for (const auto& [handle, events] : listeners_) visit(*events);
  } else if (const auto found = listeners_.find(context); found != listeners_.end()) {
    visit(*found->second);
  }
}

void Reporter::remove(unsigned context) {
  for_listeners(context, [](EventSink& events) { events.close(); });
  if (context == psl::kEveryContext) listeners_.clear();
  listeners_.erase(context);
}

bool Reporter::listens_to(unsigned handle, const EventSink* events) const {
  const auto found = listeners_.find(handle);
  return found != listeners_.end() && found->second.get() == events;
}

std::optional<unsigned> Reporter::waiting_context() const {
  for (const auto& [handle, events] : listeners_) {
    if (events->has_waiter()) return handle;
  }
  return std::nullopt;
}

bool Reporter::is_any_awaited() const {
  return std::ranges::any_of(listeners_, [](const auto& one) { return one.second->is_awaited(); });
}

void Reporter::notify(unsigned context, const std::string& message) const {
  notify_first_few(context, 1, "", message);
}

void Reporter::on_interrupt(unsigned context, unsigned number) { post(context, {.value = number}); }

bool Reporter::is_pending(unsigned context, unsigned number) {
  const auto found = listeners_.find(context);
  return found != listeners_.end() && found->second->holds_interrupt(number);
}

void Reporter::on_fault(const psl::Fault& fault) {
  const psl::AxiBurst* burst = afu_ != nullptr ? afu_->burst_of(fault.command.tag) : nullptr;
  std::string cause =
      fmt::format("cycle {}: address fault: {}: {}", fault.cycle,
                  burst != nullptr ? psl::describe(*burst, *axi_) : psl::describe(fault.command),
                  fault.readable ? "the page is read-only" : "the program has no access there");
  if (burst != nullptr && !burst->stream) {
    cause += ", so it gets DECERR";
    cause += explain_short_pointer(fault.command.address, axi_->ports[burst->port], process_);
  }
  notify_first_few(fault.command.context, record_.statistics.faults, "faults", cause);
  post(fault.command.context, {.kind = Event::Kind::Fault,
                               .store = fault.store,
                               .value = fault.command.address,
                               .cause = cause});
}

void Reporter::on_afu_error(unsigned context, std::uint64_t code, const std::string& cause,
                            psl::Cycle cycle) {
  // An AFU is bound to fail once its program's memory has gone.
  bool moot = true;
  for_listeners(context, [&](const EventSink& events) { moot = moot && events.has_gone(); });
  if (moot) return;
  const std::string message =
      fmt::format("cycle {}: the AFU stopped{} with error {:#x}{}", cycle,
                  context == psl::kEveryContext ? "" : fmt::format(" context {}", context), code,
                  cause.empty() ? " on ah_jerror" : ": " + cause);
  notify_first_few(context, record_.statistics.afu_errors, "AFU errors", message);
  post(context, {.kind = Event::Kind::AfuError, .value = code, .cause = message});
}

void Reporter::on_context_end(unsigned context) {
  for_listeners(context, [](EventSink& events) { events.note_end(); });
}

void Reporter::on_violation(unsigned context, const std::string& message) {
  // The recent commands are shown once: after that they mostly repeat.
  const std::uint64_t count = record_.statistics.violations;
  notify_first_few(context, count, "violations", count == 1 ? message : first_line(message));
  fail(context, message, kViolationError);
}

void Reporter::on_warning(unsigned context, const std::string& message) {
  notify_first_few(context, ++warnings_, "warnings", "warning: " + message);
}

void Reporter::on_burst(const psl::Burst& finished) {
  if (bursts_ == nullptr) return;
  const std::uint64_t index = bursts_->taken++;
  if (index < instrument::BurstLog::kCapacity) bursts_->records[index] = {finished, record_.card};
}

void Reporter::on_halt(const std::string& reason) {
  notify(psl::kEveryContext, reason);
  fail(psl::kEveryContext, reason, kHaltError);
  remove(psl::kEveryContext);
}

void Reporter::post(unsigned context, const Event& event) {
  for_listeners(context, [&](EventSink& events) { events.post(event); });
}

void Reporter::note_failure(const std::string& message) {
  if (record_.failure.bytes[0] == '\0') record_.failure.assign(first_line(message));
  if (recorder_ != nullptr)
    recorder_->note(instrument::recording::Code::Failure, first_line(message));
}

void Reporter::fail(unsigned context, const std::string& message, std::uint64_t code) {
  note_failure(message);
  post(context, {.kind = Event::Kind::AfuError, .value = code, .cause = first_line(message)});
}

void Reporter::notify_first_few(unsigned context, std::uint64_t count, const char* what,
                                const std::string& message) const {
  if (count <= kMessagesOfAKind + 1) {
    const std::string text =
        count <= kMessagesOfAKind ? message : fmt::format("further {} are only counted", what);
    if (recorder_ != nullptr) recorder_->note(instrument::recording::Code::Message, text);
    say(card_name_ + ": " + text);
  }
  // The other lines may show the commands of other programs.
  for_listeners(context, [&](EventSink& events) { events.relay(first_line(message)); });
}

}  // namespace caper::runtime
