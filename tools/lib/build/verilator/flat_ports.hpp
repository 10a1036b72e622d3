// Verilator takes no interface as a port of the top module, and an old one no unpacked struct. Such
// a port is moved into the module's body, and each of its signals gets a plain port such as
// `\bus.araddr `. Their widths come from a first translation.
#pragma once

#include <map>

#include "host/base/words.hpp"
#include "tools/lib/build/verilator/pins.hpp"
#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build {

class FlatPorts {
 public:
  /// Takes the flags such as -Gbus.WIDTH=64, which are for an interface, out of `flags`.
  FlatPorts(std::string top, Arguments& flags);

  /// The source to translate.
  std::string apply(std::string_view source);

  /// Reads the tree of the first translation. Returns whether a second is needed.
  bool learn(const PinReader& reader);

 private:
  /// One in the top module's header, by its tokens.
  struct Port {
    std::size_t first;
    std::size_t name;
    std::size_t end;
    std::size_t type;  ///< It may be an earlier port's.
    std::size_t type_end;
  };
  struct Moved {
    std::string modport;  ///< Empty for a struct.
    std::vector<Pin> pins{};
    Arguments connected{};  ///< The interface's own inputs, such as its clock.
  };

  static std::vector<Port> ports_in(const VerilogText& text, std::size_t list);
  [[nodiscard]] std::string instance(const VerilogText& text, const Port& port) const;
  void move(VerilogText& text, const Port& port, std::string& body) const;

  std::string top_;
  std::map<std::string, std::string> parameters_;  // By PORT.NAME.
  std::map<std::string, Moved, std::less<>> moved_;
};

}  // namespace caper::tool::build
