// A whole read or write of a C++ AFU, and the path that takes it in one step at fast speed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "psl_model/interface/guard.hpp"
#include "psl_model/interface/protocol.hpp"

namespace caper::psl {

/// The ah_brlat of every C++ AFU, which is that of the cells in hdl/.
inline constexpr unsigned kKitReadLatency = 3;

/// Rows in the program's memory, which lie one after another in the AFU's buffer.
struct Range {
  Address address = 0;
  std::byte* buffer = nullptr;
  std::size_t bytes = 0;      ///< A multiple of `row_bytes`.
  std::size_t row_bytes = 0;  ///< Not 0, unless `bytes` is.
  std::int64_t pitch = 0;     ///< From the start of one row to the start of the next.
  bool store = false;
  /// It is only timed, and has no buffer: the AFU reaches the bytes itself, under a Guard.
  bool in_place = false;
  std::uint16_t context = 0;
  Ordering ordering = Ordering::Page;
  /// It is a tile of a long transfer, and no poll. It is timed alike in place and when it is
  /// copied.
  bool in_bulk = false;

  [[nodiscard]] bool is_in_one_line() const {
    return bytes == row_bytes && offset_in_line(address) + bytes <= kLineBytes;
  }

  /// The part of one row that lies in one line.
  struct Part {
    Address address;
    std::size_t bytes;
  };

  /// The part that begins with this byte of the buffer.
  [[nodiscard]] Part part_at(std::size_t position) const {
    const std::size_t row = position < row_bytes ? 0 : position / row_bytes;
    const std::size_t column = position - row * row_bytes;
    const Address at = address + row * static_cast<Address>(pitch) + column;
    return {at, std::min(row_bytes - column, kLineBytes - offset_in_line(at))};
  }

  /// From `position`, which ended an earlier piece: whole rows, or whole lines of one row, of up to
  /// `most` bytes. That is at least a line or a row.
  [[nodiscard]] Range piece_at(std::size_t position, std::size_t most) const {
    Range piece = *this;
    piece.address = part_at(position).address;
    if (buffer != nullptr) piece.buffer += position;
    if (row_bytes <= most) {
      piece.bytes = std::min(most / row_bytes * row_bytes, bytes - position);
    } else {
      piece.bytes = piece.row_bytes =
          std::min(row_bytes - position % row_bytes, most - offset_in_line(piece.address));
    }
    return piece;
  }

  /// Calls `visit(position, part)` for the parts from `position` on, for as long as they lie in one
  /// line, so that one read serves them. Returns the position after them.
  template <typename Visit>
  std::size_t visit_line(std::size_t position, Visit visit) const {
    const Address line = line_of(part_at(position).address);
    while (position < bytes) {
      const Part part = part_at(position);
      if (line_of(part.address) != line) break;
      visit(position, part);
      position += part.bytes;
    }
    return position;
  }

  /// Copies those parts into the buffer.
  std::size_t fill_from(const Line& line, std::size_t position) const {
    const auto copy = [&](std::size_t at, Part part) {
      // GCC makes `rep movs` of a memcpy that it knows to be short, which is slow to start.
      std::memmove(buffer + at, &line[offset_in_line(part.address)], part.bytes);
    };
    if (!is_in_one_line()) return visit_line(position, copy);
    copy(0, {address, bytes});
    return bytes;
  }
};

template <typename Predicate>
bool any_line_of(const Range& range, Predicate matches) {
  for (std::size_t position = 0; position < range.bytes;) {
    const Range::Part part = range.part_at(position);
    if (matches(line_of(part.address))) return true;
    position += part.bytes;
  }
  return false;
}

/// The largest write that may begin at `address`, with `left` bytes to go.
constexpr std::size_t write_size(Address address, std::size_t left) {
  return std::min(std::bit_floor(left), std::size_t{1} << std::countr_zero(address | kLineBytes));
}

class RangePath {
 public:
  struct Booking {
    Cycle due = kNever;
    std::uint64_t commands = 0;
    /// Its stores have gone to a program that doesn't answer. It is due again, to learn their fate.
    bool is_late = false;
  };

  /// The AFU has no more commands than this in flight. Before any booking.
  virtual void limit_commands(unsigned tags) = 0;
  /// Null unless ranges may be in place.
  [[nodiscard]] virtual Guard guard(std::uint16_t context) = 0;
  /// For a range that is not empty. If it is never due, the range has to go line by line.
  virtual Booking book(const Range& range, Cycle now) = 0;
  /// When it is due. Returns how many bytes were moved: the rest have to go line by line, which
  /// finds out what is wrong with them. Nothing is moved for a null buffer.
  virtual std::size_t complete(const Range& range, Booking& booking) = 0;

 protected:
  ~RangePath() = default;
};

}  // namespace caper::psl
