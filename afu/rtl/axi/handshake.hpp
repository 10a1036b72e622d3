// The bridge's ends of VALID and READY, with what chaos does to them.
#pragma once

#include "afu/rtl/axi/bridge_parts.hpp"

namespace caper::rtl::axi {

/// Draws the stall before each transfer of a channel. Spells without any let queues fill.
class Stalls {
 public:
  explicit Stalls(BridgeParts& parts)
      : random_(parts.new_random()), is_on_(parts.chaos.has(psl::ChaosKind::Delays)) {}

  unsigned draw();
  /// Whether READY is to wait for VALID in this spell, as it does in the first.
  [[nodiscard]] bool waits_for_valid() const { return spell_ == Spell::Waiting; }
  psl::Random& random() { return random_; }

 private:
  enum class Spell : std::uint8_t { Waiting, Stalling, Smooth };

  psl::Random random_;
  bool is_on_;
  Spell spell_ = Spell::Waiting;
  std::uint64_t left_in_spell_ = 2;
};

/// Holds a READY low until a VALID comes, as AXI allows. A design whose VALID waits for that READY
/// would hang, so it gives way after a long random time, and sees whether the VALID follows at
/// once.
class ReadyHold {
 public:
  ReadyHold(BridgeParts& parts, unsigned port, const char* valid, const char* ready)
      : parts_(parts), port_(port), valid_(valid), ready_(ready) {}

  void begin(psl::Random& random);
  void cancel() { left_ = 0; }
  /// For each clock edge.
  void sample(bool valid);
  [[nodiscard]] bool holds() const { return left_ != 0; }
  void forget_timeouts() { timeouts_ = 0; }

 private:
  static constexpr unsigned kNotWatching = ~0U;

  BridgeParts& parts_;
  unsigned port_;
  const char* valid_;
  const char* ready_;
  std::uint64_t length_ = 0;
  std::uint64_t left_ = 0;
  unsigned since_release_ = kNotWatching;
  unsigned timeouts_ = 0;
  unsigned coincidences_ = 0;
  bool has_risen_alone_ = false;
};

/// For a channel whose VALID the design drives.
class Receiver {
 public:
  Receiver(BridgeParts& parts, unsigned port, const char* valid, const char* ready);

  [[nodiscard]] bool ready() const { return ready_; }
  /// VALID was high without READY at the last edge, so the payload must not have changed.
  [[nodiscard]] bool is_waiting() const { return is_waiting_; }
  /// While this holds, an edge needs neither sample() nor allow() unless room runs out.
  [[nodiscard]] bool is_open() const { return is_open_; }

  /// True if this edge makes a transfer.
  bool sample(bool valid);
  /// Decides READY for the next edge.
  void allow(bool has_room) {
    ready_ = has_room && delay_ == 0 && !hold_.holds();
    is_open_ = ready_ && !is_waiting_ && !is_under_chaos_;
  }
  /// Forgets how long the channel has been idle.
  void restart();

 private:
  void draw();

  bool ready_ = false;
  bool is_open_ = false;
  bool is_waiting_ = false;
  bool is_under_chaos_;
  bool wants_hold_ = false;
  unsigned delay_ = 0;
  unsigned drawn_delay_ = 0;
  BridgeParts& parts_;
  unsigned port_;
  const char* valid_;
  Stalls stalls_;
  ReadyHold hold_;
};

/// For a channel whose VALID the bridge drives.
class Sender {
 public:
  explicit Sender(BridgeParts& parts) : stalls_(parts), delay_(stalls_.draw()) {}

  /// For each edge at which there is something to send. True if it is to go now.
  bool may_send() {
    if (delay_-- != 0) return false;
    delay_ = stalls_.draw();
    return true;
  }
  psl::Random& random() { return stalls_.random(); }

 private:
  Stalls stalls_;
  unsigned delay_;
};

}  // namespace caper::rtl::axi
