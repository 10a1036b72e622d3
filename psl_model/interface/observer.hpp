#pragma once

#include <cstdint>
#include <string>

#include "psl_model/interface/protocol.hpp"
#include "psl_model/interface/statistics.hpp"

namespace caper::psl {

struct Fault {
  Command command;
  Cycle cycle = 0;  ///< When the command was issued.
  bool store = false;
  bool readable = false;  ///< For a store: the page is there, but read-only.
};

/// What the PSL has to tell the operating system and the person at the terminal. A `context`
/// is the handle of the one concerned, or kEveryContext.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  virtual void on_interrupt(unsigned context, unsigned number) = 0;
  /// Whether the program has yet to take an earlier interrupt with this number.
  [[nodiscard]] virtual bool is_pending(unsigned /*context*/, unsigned /*number*/) { return false; }
  virtual void on_fault(const Fault& fault) = 0;
  /// The AFU ended its job with a code on ah_jerror. Only a C++ AFU gives a cause.
  virtual void on_afu_error(unsigned context, std::uint64_t code, const std::string& cause,
                            Cycle cycle) = 0;
  /// A C++ AFU in directed mode has nothing more to do for this context.
  virtual void on_context_end(unsigned /*context*/) {}
  /// The AFU broke the protocol, or the model couldn't keep a card's promise to it. The run has
  /// failed, but the AFU runs on. Lines after the message's first are the recent commands.
  virtual void on_violation(unsigned context, const std::string& message) = 0;
  /// Something that the user should know, but that fails nothing.
  virtual void on_warning(unsigned context, const std::string& message) = 0;
  virtual void on_burst(const Burst& finished) = 0;
  /// The simulation can't go on. Nothing is reported after this.
  virtual void on_halt(const std::string& reason) = 0;
};

}  // namespace caper::psl
