// Which of a design's ports are which AXI signals, whatever its language.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "psl_model/interface/axi.hpp"

namespace caper::tool::build {

/// A port of the top module, or one field or element of it: a plain vector of bits.
struct Pin {
  std::string name;  ///< As its owner would write it: `m_axi_araddr`, `bus.ar.addr`, `valid[1]`.
  bool is_input = false;
  unsigned bits = 0;
  /// The C++ member of the design's Pins that holds it, such as `bus` or `valid[1]`. That is an
  /// unsigned integer, or any other object whose bytes hold the bits lowest first.
  std::string member;
  unsigned first_bit = 0;  ///< Within that member.

  /// What the source does with a one-bit input, if the front end can tell. It outweighs the name.
  enum class Use : std::uint8_t { Unknown, Clock, HighReset, LowReset };
  Use use = Use::Unknown;
  /// For a clock, the interfaces that the source says it times, as in Vivado's ASSOCIATED_BUSIF.
  std::vector<std::string> timed_ports{};
  /// The 2 of a declaration such as `[11:2]`. Once bound, it is 0 unless this is a word's address.
  unsigned lowest_index = 0;
};

struct StreamField {
  Pin pin;
  unsigned offset = 0;  ///< In a beat's bytes.
};

struct BoundPort {
  psl::AxiPort port;
  /// By the signal's own name in lower case, such as `araddr`, `tvalid` or `psel`.
  std::map<std::string, Pin> signals;
  /// What a stream has in place of `tdata`, such as a descriptor's address and length.
  std::vector<StreamField> fields{};
};

struct BoundReset {
  Pin pin;
  bool is_active_low = false;
};

struct BoundInterrupt {
  Pin pin;  ///< One bit.
  bool is_active_low = false;
  std::optional<Pin> acknowledge{};
};

struct TiedInput {
  Pin pin;
  std::uint64_t value = 0;
  bool is_of_interface = false;  ///< Of one in Binding::unserved.
};

struct Kernel {
  std::string name;
  psl::AxiLayout::Control control = psl::AxiLayout::Control::None;
  std::vector<psl::KernelArgument> arguments{};
};

/// Within the limits of an AxiLayout, and in its order.
struct Binding {
  std::string top;
  std::vector<Pin> clocks;
  std::vector<BoundReset> resets;
  std::vector<BoundPort> ports;
  std::vector<BoundInterrupt> interrupts;
  std::vector<TiedInput> tied;  ///< Every other input.
  Kernel kernel;
  std::vector<std::string> unserved{};  ///< Interfaces that are tied off, each with the reason.
  std::vector<std::string> warnings{};
};

/// The top module's ports that hold its clocks.
inline std::vector<std::string> clock_ports(const std::optional<Binding>& binding) {
  if (!binding) return {"ha_pclock"};
  std::vector<std::string> names;
  for (const Pin& clock : binding->clocks)
    names.push_back(clock.member.substr(0, clock.member.find_first_of(".[")));
  return names;
}

}  // namespace caper::tool::build
