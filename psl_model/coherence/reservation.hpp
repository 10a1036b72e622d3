#pragma once

#include <algorithm>
#include <span>

#include "psl_model/interface/protocol.hpp"

namespace caper::psl {

/// The host runs natively and its stores aren't seen, so a reservation keeps a copy of its line,
/// and is lost if memory no longer matches the copy. It outlives the line's place in the cache.
class Reservation {
 public:
  void take(Address line, const Line& bytes, Cycle until) {
    line_ = line;
    bytes_ = bytes;
    until_ = until;
  }
  void drop() { line_ = kNoLine; }

  [[nodiscard]] Address line() const { return line_; }
  [[nodiscard]] bool covers(Address line) const { return line_ == line; }
  [[nodiscard]] bool timed() const { return line_ != kNoLine && until_ != kNever; }
  [[nodiscard]] bool expired(Cycle now) const { return now >= until_; }
  [[nodiscard]] const Line& bytes() const { return bytes_; }

  /// The AFU's own stores don't cost it the reservation.
  void note_store(Address address, std::span<const std::byte> bytes) {
    if (covers(line_of(address))) std::ranges::copy(bytes, bytes_.data() + offset_in_line(address));
  }

 private:
  Address line_ = kNoLine;
  Cycle until_ = kNever;
  Line bytes_{};
};

}  // namespace caper::psl
