#include "runtime/reporter.hpp"

#include <fmt/core.h>

#include "psl/commands.hpp"
#include "runtime/error.hpp"

namespace caper::runtime {
namespace {

constexpr std::uint64_t kMessagesOfAKind = 10;

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

}  // namespace

void Reporter::listen(std::shared_ptr<Events> events) {
  if (events_) events_->close();
  events_ = std::move(events);
}

void Reporter::tell(const std::string& message) const { say(card_name_ + ": " + message); }

void Reporter::on_interrupt(unsigned number) { post({.value = number}); }

void Reporter::on_fault(const psl::Fault& fault) {
  const std::string cause =
      fmt::format("cycle {}: address fault: {}: {}", fault.cycle, psl::describe(fault.command),
                  fault.readable ? "the page is read-only" : "the program has no access there");
  tell_first_few(record_.statistics.faults, "faults", cause);
  post({.kind = Event::Kind::Fault,
        .store = fault.store,
        .value = fault.command.address,
        .cause = cause});
}

void Reporter::on_afu_error(std::uint64_t code, const std::string& cause, psl::Cycle cycle) {
  const std::string message = fmt::format("cycle {}: the AFU stopped with error {:#x}{}", cycle,
                                          code, cause.empty() ? " on ah_jerror" : ": " + cause);
  tell_first_few(record_.statistics.afu_errors, "AFU errors", message);
  post({.kind = Event::Kind::AfuError, .value = code, .cause = message});
}

void Reporter::on_violation(const std::string& message) {
  // The recent commands are shown once: after that they mostly repeat.
  const std::uint64_t count = record_.statistics.violations;
  tell_first_few(count, "violations", count == 1 ? message : first_line(message));
  fail(message, kViolationError);
}

void Reporter::on_warning(const std::string& message) {
  tell_first_few(++warnings_, "warnings", "warning: " + message);
}

void Reporter::on_burst(const psl::Burst& finished) {
  if (bursts_ == nullptr) return;
  const std::uint64_t index = bursts_->taken++;
  if (index < BurstLog::kCapacity) bursts_->records[index] = {finished, record_.card};
}

void Reporter::on_halt(const std::string& reason) {
  tell(reason);
  fail(reason, kHaltError);
  listen(nullptr);
}

void Reporter::post(const Event& event) {
  if (events_) events_->post(event);
}

void Reporter::fail(const std::string& message, std::uint64_t code) {
  if (record_.failure.bytes[0] == '\0') record_.failure.assign(first_line(message));
  post({.kind = Event::Kind::AfuError, .value = code, .cause = first_line(message)});
}

void Reporter::tell_first_few(std::uint64_t count, const char* what,
                              const std::string& message) const {
  if (count <= kMessagesOfAKind) tell(message);
  if (count == kMessagesOfAKind + 1) tell(fmt::format("further {} are only counted", what));
}

}  // namespace caper::runtime
