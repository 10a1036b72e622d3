#pragma once

#include <cstdint>
#include <string>

namespace caper::runtime {

struct Event {
  enum class Kind : std::uint8_t { Interrupt, Fault, AfuError };
  Kind kind = Kind::Interrupt;
  bool store = false;
  std::uint64_t value = 0;  ///< The number, the address or the code.
  std::string cause{};
};

/// Where a card's thread sends what concerns one context. No call waits for the program.
class EventSink {
 public:
  EventSink() = default;
  EventSink(const EventSink&) = delete;
  EventSink& operator=(const EventSink&) = delete;
  virtual ~EventSink() = default;

  virtual void post(const Event& event) = 0;
  /// The AFU has nothing more to do for the context.
  virtual void note_end() = 0;
  /// No event will follow those already posted.
  virtual void close() = 0;
  /// A line for the person, for a program that has another terminal than the card's.
  virtual void relay(const std::string& /*message*/) {}
  /// Whether it is known that the program has yet to take an interrupt with this number.
  [[nodiscard]] virtual bool holds_interrupt(unsigned /*number*/) { return false; }
  [[nodiscard]] virtual bool has_waiter() const = 0;
  /// The same, or the program may be waiting in a way that can't be seen from here.
  [[nodiscard]] virtual bool is_awaited() { return has_waiter(); }
  /// The program has died, and its detach is yet to come.
  [[nodiscard]] virtual bool has_gone() const { return false; }
};

}  // namespace caper::runtime
