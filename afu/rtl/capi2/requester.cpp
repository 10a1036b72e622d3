#include "afu/rtl/capi2/requester.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace caper::rtl::capi2 {
namespace {

using psl::Ordering;

constexpr unsigned kPageShift = 12;

bool starts_flushing(Response response) {
  return response == Response::Paged || response == Response::Aerror ||
         response == Response::Derror;
}

}  // namespace

void Requester::push(Request request) {
  ++request.progress->unsent;
  ++request.progress->unanswered;
  if (request.update) request.command.opcode = Opcode::ReadClRes;
  queue_.push_back({std::move(request), pushed_++});
}

bool Requester::send(psl::FromAfu& out) {
  if (is_recovering_) [[unlikely]] {
    return in_flight_ == 0 && recover(out);
  }
  while (!queue_.empty() && credits_ > 0 && !is_updating_) {
    const Entry& next = queue_.front();
    const bool runs_alone = next.update || next.command.opcode == Opcode::Restart;
    if (next.progress->awaits_data || (runs_alone && in_flight_ != 0)) return false;
    Entry entry = std::move(queue_.front());
    queue_.pop_front();
    entry.progress->unsent -= std::exchange(entry.is_new, false);
    if (const std::optional<Response> response = answer_without_model(entry)) {
      finish(entry, *response);
    } else {
      issue(std::move(entry), out);
      return true;
    }
  }
  return false;
}

// Nothing is in flight at a restart, so every command that it concerns has been flushed.
bool Requester::recover(psl::FromAfu& out) {
  if (!restarts_.empty()) {
    Entry restart;
    restart.command = restarts_.back();
    restarts_.pop_back();
    issue(std::move(restart), out);
    return true;
  }
  is_recovering_ = false;
  std::ranges::sort(retries_, std::greater<>(), &Entry::order);
  for (Entry& entry : retries_) queue_.push_front(std::move(entry));
  retries_.clear();
  return false;
}

std::optional<Response> Requester::answer_without_model(const Entry& entry) {
  const psl::Command& command = entry.command;
  if (entry.progress->outcome != Response::Done) return entry.progress->outcome;
  if (!entry.on_answer || entry.bad_parity != 0) return std::nullopt;
  if (command.opcode == Opcode::Restart) {
    // Existing AFUs end the flushing of every context with one Strict restart.
    std::erase_if(flushed_, [&](const Scope& scope) {
      return command.ordering != Ordering::Page || scope.first == command.context;
    });
    return Response::Done;
  }
  if (!flushed_.empty() && is_flushed(command)) return Response::Flushed;
  return std::nullopt;
}

bool Requester::is_flushed(const psl::Command& command) const {
  if (flushed_.contains({command.context, kEveryPage})) return true;
  return command.opcode != Opcode::Intreq && command.opcode != Opcode::ReadPe &&
         (command.ordering == Ordering::Strict || command.ordering == Ordering::Page) &&
         flushed_.contains({command.context, command.address >> kPageShift});
}

void Requester::issue(Entry entry, psl::FromAfu& out) {
  // The AFU's own tag if that is free, so that the model's messages name it.
  psl::Tag tag = entry.on_answer ? entry.command.tag : psl::Tag{255};
  while (sent_[tag]) --tag;
  out.command = entry.command;
  out.command.tag = tag;
  if (entry.command.opcode == Opcode::ReadClRes && entry.update) {
    out.command.address = psl::line_of(entry.command.address);
    out.command.size = kLineBytes;
  }
  out.read_latency = 1;
  out.bad_command_parity = entry.bad_parity;
  is_updating_ = static_cast<bool>(entry.update);
  sent_[tag] = std::move(entry);
  --credits_;
  ++in_flight_;
}

void Requester::receive(const psl::ToAfu& in) {
  using psl::kHalfLineBytes;
  using psl::ToAfu;
  // Only a damaged recording names a command that isn't in flight, or has no data.
  const auto half_of = [&](psl::Beat beat) -> std::byte* {
    const std::optional<Entry>& entry = sent_[beat.tag];
    return entry && entry->line != nullptr ? entry->line + beat.half * kHalfLineBytes : nullptr;
  };
  if (std::byte* half = (in.signals & ToAfu::kDeliver) != 0 ? half_of(in.deliver) : nullptr)
    std::memcpy(half, &(*in.delivered_line)[in.deliver.half * kHalfLineBytes], kHalfLineBytes);
  if (const std::byte* half = (in.signals & ToAfu::kCollect) != 0 ? half_of(in.collect) : nullptr)
    std::memcpy(&(*in.collected_line)[in.collect.half * kHalfLineBytes], half, kHalfLineBytes);
  if ((in.signals & ToAfu::kResponse) == 0) return;
  std::optional<Entry> entry = std::exchange(sent_[in.response_tag], std::nullopt);
  if (!entry) return;
  credits_ += in.credits;
  --in_flight_;
  is_updating_ = false;
  if (entry->progress != nullptr) take_response(std::move(*entry), in.response);
}

void Requester::take_response(Entry entry, Response response) {
  psl::Command& command = entry.command;
  if (starts_flushing(response) || response == Response::Flushed) [[unlikely]] {
    is_recovering_ = true;
    if (response != Response::Flushed || restarts_.empty()) {
      restarts_.push_back({.address = command.address,
                           .opcode = Opcode::Restart,
                           .context = command.context,
                           .ordering = Ordering::Page});
    }
    if (response == Response::Flushed || (response == Response::Paged && !entry.on_answer))
      return retries_.push_back(std::move(entry));
  } else if (entry.update) {
    const bool has_read = command.opcode == Opcode::ReadClRes && response == Response::Done;
    if (response == Response::Nres || (has_read && entry.update())) {
      command.opcode = has_read ? Opcode::WriteC : Opcode::ReadClRes;
      return queue_.push_front(std::move(entry));
    }
  }
  finish(entry, response);
}

void Requester::finish(const Entry& entry, Response response) {
  --entry.progress->unanswered;
  if (response != Response::Done) entry.progress->outcome = response;
  if (!entry.on_answer) return;
  const psl::Command& command = entry.command;
  if (starts_flushing(response) && command.ordering == Ordering::Strict)
    flushed_.emplace(command.context, kEveryPage);
  if (starts_flushing(response) && command.ordering == Ordering::Page)
    flushed_.emplace(command.context, command.address >> kPageShift);
  entry.on_answer();
}

}  // namespace caper::rtl::capi2
