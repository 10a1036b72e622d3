// Groups a design's pins into interfaces, by their names and directions.
#pragma once

#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/build/axi/choices.hpp"
#include "tools/lib/build/axi/signal_names.hpp"

namespace caper::tool::build {

/// As it was found: it may lack signals, or have them with the wrong direction or width.
struct Interface {
  std::string name;
  bool is_master = false;  ///< Or the source of a stream.
  std::map<std::string, Pin> signals;
  std::vector<Pin> fields{};  ///< Of a stream without `tdata`.

  [[nodiscard]] bool has(Group group) const;
  /// 0 if it is absent.
  [[nodiscard]] unsigned bits(const std::string& signal) const;
};

/// The pin of this name, in any letter case if none has it exactly. Refuses if there is none.
std::vector<Pin>::const_iterator pin_named(const std::vector<Pin>& pins, const std::string& name);

/// One of `count` equal parts of a pin, as NAME[index].
Pin part_of(const Pin& pin, unsigned index, unsigned count);

/// Moves the pins of interfaces out of `pins`. With several clocks, a master's halves named `rd`
/// and `wr` stay apart, since each may have its own.
std::vector<Interface> take_interfaces(std::vector<Pin>& pins, const Choices& choices,
                                       bool has_several_clocks);

}  // namespace caper::tool::build
