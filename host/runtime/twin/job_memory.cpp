#include "host/runtime/twin/job_memory.hpp"

namespace caper::runtime::twin {
namespace {

// Enough for a WED and the tables that it points to.
constexpr std::size_t kMostNotedLines = 1024;

}  // namespace

void JobMemory::begin(Mode mode, Inputs* inputs) {
  mode_ = mode;
  inputs_ = inputs;
  began_ = clock_;
  if (!log_.writes().empty()) log_ = {};
  has_used_atomics_ = false;
  commits_for_real_ = mode != Mode::Dry;
  writable_page_.reset();
}

void JobMemory::release_writes() {
  if (!holds_writes()) return;
  log_.apply(*memory_);
  mode_ = Mode::Live;
}

bool JobMemory::read(psl::Address address, std::span<std::byte> into) {
  if (mode_ == Mode::Direct) [[likely]] {
    return memory_->read(address, into);
  }
  psl::Line line;
  if (!read_line(psl::line_of(address), line)) return false;
  std::copy_n(&line[psl::offset_in_line(address)], into.size(), into.begin());
  return true;
}

bool JobMemory::read_line(psl::Address address, psl::Line& line) {
  const auto known = inputs_->lines.find(address);
  const bool is_known = known != inputs_->lines.end();
  if (mode_ == Mode::Replay && is_known) {
    line = known->second;
  } else if (!memory_->read(address, line)) {
    return false;
  } else if (!is_known) {
    if (mode_ != Mode::Live) inputs_->lines.emplace(address, line);
    if (mode_ == Mode::Noting && inputs_->lines.size() == kMostNotedLines) mode_ = Mode::Direct;
  } else if (mode_ != Mode::Noting) {
    psl::Line expected = known->second;
    if (mode_ == Mode::Live) log_.overlay(address, expected);
    inputs_->changed |= line != expected;
  }
  if (holds_writes()) log_.overlay(address, line);
  return true;
}

bool JobMemory::write(psl::Address address, std::span<const std::byte> from) {
  if (holds_writes()) return hold(address, from);
  if (!memory_->write(address, from)) return false;
  if (mode_ == Mode::Live) log_.add(address, from, clock_ - began_);
  return true;
}

bool JobMemory::hold(psl::Address address, std::span<const std::byte> from) {
  const std::uint64_t page = address >> psl::kHostPageShift;
  if (writable_page_ != page && !memory_->permits(address, true)) return false;
  writable_page_ = page;
  log_.add(address, from, clock_ - began_);
  return true;
}

psl::Commit JobMemory::commit(psl::Address address, const std::byte* expected,
                              std::span<const std::byte> desired) {
  has_used_atomics_ = true;
  if (!commits_for_real_) {
    psl::Line line;
    if (!read_line(psl::line_of(address), line)) return psl::Commit::Denied;
    if (!std::equal(expected, expected + desired.size(), &line[psl::offset_in_line(address)]))
      return psl::Commit::Lost;
    return hold(address, desired) ? psl::Commit::Whole : psl::Commit::Denied;
  }
  // The program's threads may contend for the word, so it can't wait in the log.
  release_writes();
  const psl::Commit outcome = memory_->commit(address, expected, desired);
  if (mode_ == Mode::Live && (outcome == psl::Commit::Whole || outcome == psl::Commit::Torn))
    log_.add(address, desired, clock_ - began_);
  return outcome;
}

std::size_t JobMemory::transfer(const psl::Range& range) {
  if (mode_ == Mode::Direct || (mode_ == Mode::Noting && range.store))
    return memory_->transfer(range);
  for (std::size_t position = 0; position < range.bytes;) {
    const psl::Range::Part part = range.part_at(position);
    if (psl::Line line; range.store) {
      if (!hold(part.address, {range.buffer + position, part.bytes})) return position;
      position += part.bytes;
    } else {
      if (!read(psl::line_of(part.address), line)) return position;
      position = range.fill_from(line, position);
    }
  }
  return range.bytes;
}

}  // namespace caper::runtime::twin
