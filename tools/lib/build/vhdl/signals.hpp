// A top entity's ports, taken apart into plain vectors, and their places in a design's Pins.
#pragma once

#include "afu/rtl/ghdl/channel.hpp"
#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/build/vhdl/units.hpp"

namespace caper::tool::build::vhdl {

struct Signal {
  enum class Type : std::uint8_t { Logic, Bit, Boolean, Integer };

  std::string path;  ///< As VHDL names it, such as `bus(0).ar.addr`.
  Type type = Type::Logic;
  bool is_vector = false;  ///< Its leftmost element is the top bit.
  bool ascends = false;
  std::int64_t right = 0;  ///< The index of its lowest bit.
  bool is_signed = false;
  std::uint64_t initial = 0;   ///< The low bits of its default value.
  bool keeps_default = false;  ///< It is an input that the bench leaves alone.
  Pin pin{};
  std::uint32_t offset = 0;  ///< In the Pins, in bytes.

  /// The size of its member.
  [[nodiscard]] std::uint32_t bytes() const;
};

/// From GHDL's --trace-signals for a bench that has a signal for each port. What has no plain bits,
/// such as a real or an enumeration, is left out.
std::vector<Signal> read_signals(std::string_view trace, const Unit& top);

/// Narrows an integer to the bits that its range needs.
void set_range(Signal& integer, std::int64_t low, std::int64_t high);

/// Sorts them into the order of a Shape, and gives each its offset.
rtl::ghdl::Shape lay_out(std::vector<Signal>& signals, const std::vector<Pin>& clocks);

}  // namespace caper::tool::build::vhdl
