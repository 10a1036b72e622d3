// What depends on what within a clock cycle, once Verilator has elaborated a design.
#pragma once

#include <string_view>
#include <vector>

#include "host/base/words.hpp"

namespace caper::tool::build {

struct Netlist {
  /// A statement, or some bits of a variable.
  struct Node {
    std::vector<std::size_t> inputs;   ///< A register's data is not among them.
    std::vector<std::size_t> sampled;  ///< What a statement reads at a clock edge.
    std::size_t label = 0;             ///< See label_delays().
    double delay = 0;                  ///< In ns, and infinite if it is not a constant.
    std::size_t reads = 0;             ///< Of signals, counting the conditions around a statement.
    bool inverts = false;
    bool is_condition = false;
    bool is_register = false;
  };
  /// What an always block waits for, but for an asynchronous reset.
  struct Clock {
    std::size_t node;
    bool falls;
    std::vector<std::size_t> registers;
  };

  std::vector<Node> nodes;
  std::vector<Clock> clocks;
  std::vector<std::size_t> pclock;  ///< The nodes of the top module's clock inputs.
};

/// From the tree that Verilator dumps of a labelled source, after it has expanded instances,
/// functions and loops. `clocks` are ports of the top module. The netlist is empty if the dump is
/// cut short.
Netlist read_netlist(std::string_view dump, const Arguments& clocks);

}  // namespace caper::tool::build
