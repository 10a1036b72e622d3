#pragma once

#include <algorithm>
#include <span>

#include "psl/protocol.hpp"

namespace caper::psl {

/// The reservation or the lock. The host runs natively and can't be shut out, so a claim keeps a
/// copy of its line, and is lost if memory no longer matches the copy.
class LineClaim {
 public:
  void take(Address address, const Line& bytes) {
    line_ = line_of(address);
    bytes_ = bytes;
  }
  void drop() { line_ = kNoLine; }

  [[nodiscard]] bool held() const { return line_ != kNoLine; }
  [[nodiscard]] bool covers(Address address) const { return line_ == line_of(address); }
  [[nodiscard]] bool intact(Address address, const Line& memory) const {
    return covers(address) && bytes_ == memory;
  }

  /// The AFU's own stores don't cost it the claim.
  void note_store(Address address, std::span<const std::byte> bytes) {
    if (covers(address)) std::ranges::copy(bytes, bytes_.data() + offset_in_line(address));
  }

 private:
  static constexpr Address kNoLine = 1;

  Address line_ = kNoLine;
  Line bytes_{};
};

}  // namespace caper::psl
