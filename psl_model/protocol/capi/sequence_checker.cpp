#include "psl_model/protocol/capi/sequence_checker.hpp"

#include <algorithm>
#include <utility>

namespace caper::psl {
namespace {

// More than an AFU could send for commands that were already in flight.
constexpr unsigned kTriesOfALivelock = 1000;

template <typename Map>
bool has_value(const Map& map, const typename Map::mapped_type& value) {
  return std::ranges::find(map, value, &Map::value_type::second) != map.end();
}

}  // namespace

[[gnu::noinline]] const Rule* SequenceChecker::check(const Command& command,
                                                     const CommandKind& kind) {
  History& history = contexts_[command.context];
  if (kind.action == Action::Restart) {
    note_restart(history, command);
  } else if (kind.action == Action::Interrupt) {
    if (has_value(history.interrupts, interrupt_number(command))) return &rules::kInterruptRepeated;
    history.interrupts[command.tag] = interrupt_number(command);
  } else if (kind.has_address()) {
    return check_access(history, command);
  }
  return nullptr;
}

void SequenceChecker::note_restart(History& history, const Command& command) const {
  history.futile_restarts += std::exchange(history.flushed, false);
  std::vector<Address>& failed = history.failed_pages;
  if (const Address named = command.address >> page_shift_; std::erase(failed, named) != 0) {
    history.restarts.emplace(command.tag, named);
  } else {
    for (const Address page : std::exchange(failed, {}))
      history.restarts.emplace(command.tag, page);
  }
}

const Rule* SequenceChecker::check_access(History& history, const Command& command) const {
  if (has_value(history.restarts, command.address >> page_shift_)) {
    return &rules::kRestartNotAwaited;
  }
  if (history.locked_line != kNoLine && history.locked_line != line_of(command.address)) {
    return &rules::kCommandWhileLocked;
  }
  if (history.futile_restarts >= kTriesOfALivelock) return &rules::kRestartAddress;
  const bool hopeless = history.faults >= kTriesOfALivelock &&
                        history.faulted_line == line_of(command.address) &&
                        command.ordering != Ordering::Strict && command.ordering != Ordering::Page;
  return hopeless ? &rules::kFaultRetried : nullptr;
}

[[gnu::noinline]] void SequenceChecker::note_response(const TransactionState& transaction) {
  const auto found = contexts_.find(transaction.command.context);
  if (found == contexts_.end() || transaction.kind == nullptr) return;
  History& history = found->second;
  history.restarts.erase(transaction.tag());
  history.interrupts.erase(transaction.tag());
  const CommandKind& kind = *transaction.kind;
  const Response response = transaction.response;
  if (kind.action == Action::Restart) history.last_restart = transaction.serial;
  if (!kind.has_address()) return;

  if (response == Response::Flushed) {
    history.flushed = true;
  } else if (response == Response::Fault) {
    // A hint may well be sent again and again.
    history.faults += kind.action != Action::Touch || kind.atomic_op != AtomicOp::None;
    history.faulted_line = transaction.line();
  } else {
    history.faults = history.futile_restarts = 0;
  }
  const Address page = transaction.command.address >> page_shift_;
  // Another page's restart has ended its flushing too.
  if (response == Response::Done && transaction.serial > history.last_restart) {
    std::erase(history.failed_pages, page);
  }
  if (response == Response::Paged || response == Response::Aerror || response == Response::Derror) {
    history.last_restart = kNever;
    if (std::ranges::count(history.failed_pages, page) == 0) history.failed_pages.push_back(page);
  }

  const bool put_off =
      response == Response::Paged || response == Response::Flushed || response == Response::Fault;
  const bool ends_lock = kind.atomic_op == AtomicOp::Unlock ||
                         kind.event == coherence::Event::Drop ||
                         kind.event == coherence::Event::Flush;
  if (kind.atomic_op == AtomicOp::Lock && response == Response::Done) {
    history.locked_line = transaction.line();
  } else if (ends_lock && !put_off && history.locked_line == transaction.line()) {
    history.locked_line = kNoLine;
  }
}

}  // namespace caper::psl
