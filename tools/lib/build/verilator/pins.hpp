#pragma once

#include <string>
#include <unordered_map>

#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/build/verilog/tree_dump.hpp"

namespace caper::tool::build {

/// Takes the top module's ports apart into their fields and elements.
class PinReader {
 public:
  /// `dump` is the tree from after Verilator has worked out the widths, and `header` declares the
  /// Verilated class.
  PinReader(std::string dump, std::string header);
  PinReader(const PinReader&) = delete;
  PinReader& operator=(const PinReader&) = delete;

  [[nodiscard]] const std::vector<TreeLine>& tree() const { return tree_; }

  /// Only the member of an unpacked struct's field has a dot in it. That one is in Verilog.
  [[nodiscard]] std::vector<Pin> pins() const;
  /// Of any variable of the top module.
  [[nodiscard]] std::vector<Pin> pins_of(std::string_view variable) const;
  /// Those in a modport of an interface's instance, and the interface's own inputs, whose names
  /// are added to `inputs`.
  std::vector<Pin> signals_of(std::string_view instance, std::string_view modport,
                              std::vector<std::string>& inputs) const;

 private:
  [[nodiscard]] std::vector<std::size_t> children(std::size_t parent, std::string_view kind) const;
  [[nodiscard]] std::size_t child(std::size_t parent, std::string_view kind,
                                  std::string_view name) const;
  [[nodiscard]] std::size_t type_of(const TreeLine& line) const;
  [[nodiscard]] unsigned bits_of(std::size_t type) const;
  [[nodiscard]] bool has_fields(std::size_t type) const;
  void add_variable(std::vector<Pin>& pins, std::size_t variable, bool is_input) const;
  void add(std::vector<Pin>& pins, Pin pin, std::size_t type) const;
  void add_fields(std::vector<Pin>& pins, const Pin& whole, std::size_t type) const;
  void add_elements(std::vector<Pin>& pins, const Pin& whole, std::size_t type) const;

  std::string dump_;
  std::string header_;
  std::vector<TreeLine> tree_ = read_tree(dump_);
  std::unordered_map<std::size_t, std::size_t> lines_;  // Of types and interfaces, by address.
  std::size_t top_ = 0;
};

}  // namespace caper::tool::build
