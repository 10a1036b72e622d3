#include "afu/rtl/axi/handshake.hpp"

#include <fmt/format.h>

namespace caper::rtl::axi {

unsigned Stalls::draw() {
  constexpr std::uint64_t kLongestSpell = 32;
  if (left_in_spell_-- == 0) {
    spell_ = static_cast<Spell>(random_.below(3));
    left_in_spell_ = random_.below(kLongestSpell);
  }
  if (!is_on_ || spell_ == Spell::Smooth || random_.below(2) == 0) return 0;
  // The longest let a design's own FIFOs fill up.
  const std::uint64_t kind = random_.below(64);
  return 1 + static_cast<unsigned>(random_.below(kind == 0 ? 1024 : (kind < 4 ? 32 : 3)));
}

void ReadyHold::begin(psl::Random& random) {
  constexpr std::uint64_t kShortestHold = 16384;
  // A design that depends on READY in some slower way would take a timeout for each transfer.
  constexpr unsigned kMostTimeouts = 4;
  length_ = kShortestHold + random.below(kShortestHold);
  left_ = timeouts_ < kMostTimeouts ? length_ : 0;
  since_release_ = kNotWatching;
}

// A correct design raises its first VALID within kPrompt of the release in at most one run of
// 3,000, and only if it has been silent for as long as a hold. Anything less must happen thrice.
void ReadyHold::sample(bool valid) {
  constexpr unsigned kPrompt = 4;
  constexpr unsigned kWatched = 32;
  constexpr unsigned kEnoughCoincidences = 3;
  if (holds()) {
    parts_.is_holding = true;
    if (valid) {
      left_ = coincidences_ = 0;
      has_risen_alone_ = true;
    } else if (--left_ == 0) {
      since_release_ = 0;
      ++timeouts_;
    }
  } else if (since_release_ != kNotWatching && valid) {
    if ((since_release_ <= kPrompt && !has_risen_alone_) ||
        ++coincidences_ == kEnoughCoincidences) {
      parts_.monitor.violate(
          port_, valid_, rules::kWaitsForReady,
          fmt::format("it stayed low for {} cycles while {} did, and followed it within {}",
                      length_, parts_.monitor.name_of(port_, ready_), since_release_ + 1));
    }
    since_release_ = kNotWatching;
  } else if (since_release_ == kWatched) {
    since_release_ = kNotWatching;
    coincidences_ = 0;
  } else if (since_release_ != kNotWatching) {
    ++since_release_;
  }
}

Receiver::Receiver(BridgeParts& parts, unsigned port, const char* valid, const char* ready)
    : is_under_chaos_(parts.chaos.any()),
      parts_(parts),
      port_(port),
      valid_(valid),
      stalls_(parts),
      hold_(parts, port, valid, ready) {
  if (is_under_chaos_) draw();
}

void Receiver::draw() {
  delay_ = drawn_delay_ = stalls_.draw();
  wants_hold_ = stalls_.waits_for_valid() && parts_.chaos.has(psl::ChaosKind::Handshakes);
  if (wants_hold_) hold_.begin(stalls_.random());
}

bool Receiver::sample(bool valid) {
  if (is_waiting_ && !valid) parts_.monitor.violate(port_, valid_, rules::kValidDropped);
  const bool is_taken = valid && ready_;
  is_waiting_ = valid && !ready_;
  if (is_under_chaos_) {
    hold_.sample(valid);
    // A stall after a hold's timeout would hide what follows it.
    if (delay_ != 0 && !hold_.holds()) delay_ = wants_hold_ && !valid ? 0 : delay_ - 1;
    if (is_taken) draw();
  }
  return is_taken;
}

void Receiver::restart() {
  if (!is_under_chaos_ || is_waiting_) return;
  hold_.forget_timeouts();
  delay_ = wants_hold_ ? drawn_delay_ : 0;
  if (wants_hold_) hold_.begin(stalls_.random());
}

}  // namespace caper::rtl::axi
