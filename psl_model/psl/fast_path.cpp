#include "psl/fast_path.hpp"

namespace caper::psl {
namespace {

// A read this short may be a poll, so its lines are looked at.
constexpr std::uint64_t kLongestPoll = 2;

// Booking a long range at a bad address would charge for all of it. For a short one that is little.
bool ends_are_bad(AddressSpace& memory, const Range& range) {
  constexpr std::size_t kLongRange = 8192;
  return range.bytes > kLongRange &&
         (!memory.permits(range.address, range.store) ||
          !memory.permits(range.part_at(range.bytes - 1).address, range.store));
}

constexpr std::size_t kind_index(Opcode opcode) {
  return static_cast<std::size_t>(std::ranges::find(kCommandKinds, opcode, &CommandKind::opcode) -
                                  kCommandKinds.begin());
}

}  // namespace

[[gnu::flatten]] RangePath::Booking FastPath::book(const Range& range, Cycle now) {
  AddressSpace* memory = shared_.attachment.memory;
  if (memory == nullptr || pipeline_.holds_any_of(range) || ends_are_bad(*memory, range)) return {};
  memory->expect(range.address);
  const Booking booking = timer_.book(range, now);
  if (in_flight_++ == 0) busy_since_ = now + 1;
  ++accesses_;

  constexpr std::array kKinds{kind_index(Opcode::ReadClNa), kind_index(Opcode::WriteNa)};
  Statistics& statistics = shared_.statistics;
  statistics.commands += booking.commands;
  statistics.commands_by_kind[kKinds[range.store]] += booking.commands;
  statistics.misses += booking.commands;
  shared_.bursts.note_commands(booking.commands);
  return booking;
}

std::size_t FastPath::complete(const Range& range, const Booking& booking) {
  std::size_t moved = 0;
  if (range.buffer != nullptr && !range.store && booking.commands <= kLongestPoll) {
    moved = read_lines(range);
  } else if (range.buffer != nullptr) {
    moved = shared_.attachment.memory->transfer(range);
    pipeline_.polls().note_progress();
  }
  if (range.store) {
    rereads_.forget();
    shared_.bursts.note_write(moved);
  } else {
    shared_.bursts.note_read(moved == range.bytes ? booking.commands * kLineBytes : moved);
  }

  Statistics& statistics = shared_.statistics;
  statistics.responses += booking.commands;
  statistics.responses_by_code[static_cast<std::size_t>(Response::Done)] += booking.commands;
  shared_.bursts.note_responses(booking.due, booking.commands);
  last_response_ = booking.due;
  if (--in_flight_ == 0) statistics.busy_cycles += booking.due + 1 - busy_since_;
  return moved;
}

std::size_t FastPath::read_lines(const Range& range) {
  Line bytes;
  for (std::size_t position = 0; position < range.bytes;
       position = range.fill_from(bytes, position)) {
    const Address line = line_of(range.part_at(position).address);
    if (!shared_.attachment.memory->read(line, bytes)) return position;
    pipeline_.polls().note_read(line, bytes);
    rereads_.sight(line_in_frame(line), line, bytes);
  }
  return range.bytes;
}

void FastPath::clear() {
  in_flight_ = 0;
  timer_.clear();
}

}  // namespace caper::psl
