// The VHDL that goes around a top entity: a constant for each generic, and a signal for each port.
#pragma once

#include "host/base/words.hpp"
#include "tools/lib/build/vhdl/signals.hpp"

namespace caper::tool::build::vhdl {

/// Takes each NAME=VALUE as a generic's default. Refuses a generic that is then without a value.
void set_generics(Unit& top, const Arguments& settings);

/// With nothing but the signals. It reports `caper-range LOW HIGH` for each integer among `asked`.
std::string ports_probe(const Unit& top, const std::vector<Signal>& asked);

/// It holds the design, and stops before any of the design's processes has run.
std::string hierarchy_probe(const Unit& top);

/// It does what afu/rtl/ghdl/plugin.cpp says.
std::string bench(const Unit& top, const std::vector<Signal>& signals,
                  const rtl::ghdl::Shape& shape);

}  // namespace caper::tool::build::vhdl
