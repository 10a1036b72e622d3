// An outline of VHDL text: its design units, the names that they mention, and an entity's header.
// What any of it means is left to GHDL.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace caper::tool::build::vhdl {

/// Identifiers are in lower case.
using Tokens = std::vector<std::string>;

Tokens tokenize(std::string_view text);

/// One generic or port.
struct Declaration {
  std::string name;
  std::string mode;  ///< Such as `in`. It is `type` or the like for a generic that is no constant.
  std::string subtype;  ///< As VHDL.
  std::string value;    ///< Empty if it has no default.
};

struct Unit {
  enum class Kind : std::uint8_t { Entity, Architecture, Package, Body, Other };

  Kind kind = Kind::Other;
  std::string name{};     ///< For an architecture, its entity's.
  std::string context{};  ///< The library and use clauses before it, as VHDL.
  std::set<std::string> libraries{};
  /// The units that it may need, each after its library's name, which is empty for a component.
  std::set<std::pair<std::string, std::string>> references{};
  std::set<std::string> clocks{};  ///< The signals whose edges it waits for.
  /// Each `if NAME = '0' then` or `if NAME = '1' then`, as the name and whether it is the latter.
  std::set<std::pair<std::string, bool>> tests{};
  std::vector<Declaration> generics{};
  std::vector<Declaration> ports{};

  [[nodiscard]] bool is_primary() const { return kind != Kind::Architecture && kind != Kind::Body; }
};

std::vector<Unit> find_units(std::string_view text);

}  // namespace caper::tool::build::vhdl
