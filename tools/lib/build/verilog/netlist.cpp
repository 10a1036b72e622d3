#include "tools/lib/build/verilog/netlist.hpp"

#include <cmath>
#include <cstdlib>
#include <map>
#include <set>

#include "tools/lib/build/verilog/delays.hpp"
#include "tools/lib/build/verilog/tree_dump.hpp"

namespace caper::tool::build {
namespace {

class NetlistReader {
 public:
  NetlistReader(std::string_view dump, const Arguments& clocks)
      : lines_(read_tree(dump)), clocks_(clocks) {}

  Netlist read() {
    for (std::size_t at = 0; at < lines_.size(); ++at) {
      if (lines_[at].kind != "SCOPE") continue;
      for (std::size_t item = at + 1; item < lines_[at].end; item = lines_[item].end)
        read_process(item);
      for (const std::size_t node : std::exchange(labelled_, {}))
        nodes_[node].delay = delays_[nodes_[node].label];
      delays_.clear();
    }
    for (auto one = bits_.begin(); one != bits_.end(); ++one) {
      const auto& [first, end] = one->first;
      if (const auto net = nets_.find(first[0]); net != nets_.end())
        std::tie(nodes_[one->second + 1].label, nodes_[one->second + 1].delay) = net->second;
      for (auto other = one; other != bits_.end() && other->first.first < end; ++other) {
        nodes_[one->second + 1].inputs.push_back(other->second);
        if (other != one) nodes_[other->second + 1].inputs.push_back(one->second);
      }
    }
    return std::move(netlist_);
  }

 private:
  /// A variable, its array indices and a bit, for as far as they are constants.
  using Position = std::vector<std::size_t>;

  [[nodiscard]] std::size_t variable(std::size_t at) const {
    return lines_[at].number("VARSCOPE 0x", 16);
  }

  std::size_t add_node() {
    nodes_.emplace_back();
    return nodes_.size() - 1;
  }

  void read_process(std::size_t at) {
    if (lines_[at].kind == "VARSCOPE") return;
    const std::size_t body =
        lines_[at].end > at + 1 && lines_[at + 1].kind == "SENTREE" ? lines_[at + 1].end : at + 1;
    std::vector<std::size_t> edges;
    for (std::size_t item = at + 2; item < body; item = lines_[item].end) {
      if (lines_[item].has("[POS]") || lines_[item].has("[NEG]") || lines_[item].has("[BOTH]"))
        edges.push_back(item);
    }
    is_clocked_ = !edges.empty() || lines_[at].kind.starts_with("INITIAL");
    registers_.clear();
    walk(at, add_node());
    std::set<std::size_t> tested;
    for (std::size_t line = body; edges.size() > 1 && line < lines_[at].end; ++line) {
      if (lines_[line].kind == "VARREF") tested.insert(variable(line));
    }
    const auto is_reset = [&](std::size_t edge) {
      return lines_[edge + 1].kind == "VARREF" && tested.contains(variable(edge + 1));
    };
    const bool has_clock = !std::ranges::all_of(edges, is_reset);
    is_clocked_ = false;
    for (const std::size_t edge : edges) {
      const std::size_t node = add_node();
      walk(edge + 1, node);
      if (has_clock && is_reset(edge)) {
        // An asynchronous reset acts when it arrives, so its path goes on through the registers.
        for (const std::size_t each : registers_) nodes_[each].inputs.push_back(node);
      } else {
        netlist_.clocks.push_back({node, !lines_[edge].has("[POS]"), registers_});
      }
    }
  }

  void walk(std::size_t at, std::size_t statement) {
    const TreeLine& line = lines_[at];
    std::size_t base = at;
    while (is_one_of(lines_[base].kind, {"SEL", "ARRAYSEL"})) ++base;
    if (lines_[base].kind == "VARREF") return read_reference(at, base, statement);
    if (is_one_of(line.kind, {"UCSTMT", "CSTMTUSER"}) && line.number("{") >= kFirstLabel)
      return read_delay(at);
    if (is_one_of(line.kind, {"NOT", "LOGNOT"})) nodes_[statement].inverts ^= true;
    // The conditions of a `return` or a `break` govern all of the block that it leaves.
    if (line.kind == "JUMPGO")
      nodes_[blocks_[line.number("JUMPBLOCK 0x", 16)]].inputs.push_back(statement);
    // Expressions have types.
    if (line.kind.starts_with("ASSIGN") || (!line.has("@dt=") && line.kind != "LOOPTEST")) {
      const std::size_t outer = std::exchange(statement, add_node());
      nodes_[statement].inputs = {outer};
      nodes_[statement].reads = nodes_[outer].reads;
      if (line.kind == "JUMPBLOCK") blocks_[line.number("JUMPBLOCK 0x", 16)] = statement;
      nodes_[statement].is_condition = !line.kind.starts_with("ASSIGN");
      if (!nodes_[statement].is_condition) read_assignment(at, statement);
    }
    for (std::size_t child = at + 1; child < line.end; child = lines_[child].end)
      walk(child, statement);
  }

  void read_assignment(std::size_t at, std::size_t statement) {
    const std::size_t label = lines_[at].number("{");
    if (label < kFirstLabel) return;
    // Verilator splits some assignments, and only one step of each must have the delay.
    for (std::size_t line = at; line < lines_[at].end; ++line) {
      const bool is_temporary = lines_[line].has(")  __V");
      const bool resolves_z = !is_temporary && lines_[line].has("MODULETEMP");
      if (lines_[line].has("[LV]") ? is_temporary : resolves_z) return;
    }
    nodes_[statement].label = label;
    labelled_.push_back(statement);
  }

  void read_delay(std::size_t at) {
    const std::size_t label = lines_[at].number("{");
    double& delay = delays_[label];
    for (std::size_t child = at + 1; child < lines_[at].end; child = lines_[child].end) {
      const TreeLine& line = lines_[child];
      if (line.kind == "VARREF") {
        nets_[variable(child)] = {label, delay};
        walk(child, add_node());
      } else {
        const char* value = &line.text[line.text.rfind(' ')];
        delay = std::max(delay, line.kind == "CONST" ? std::strtod(value, nullptr) : HUGE_VAL);
      }
    }
  }

  void read_reference(std::size_t at, std::size_t base, std::size_t statement) {
    Position first{variable(base)};
    std::size_t width = 1;
    bool is_exact = true;
    for (std::size_t select = base; select-- > at;) {
      const std::size_t index = lines_[select + 1].end;
      walk(index, statement);
      is_exact = is_exact && lines_[index].kind == "CONST";
      if (is_exact) first.push_back(lines_[index].number("h", 16));
      if (is_exact && lines_[select].kind == "SEL") width = lines_[select].number("@(");
      is_exact = is_exact && lines_[select].kind != "SEL";
    }
    Position end = first;
    end.back() += width;
    const auto [bits, is_new] = bits_.try_emplace({first, end}, nodes_.size());
    if (is_new) nodes_.resize(nodes_.size() + 2);
    const auto is_clock = [&](const std::string& name) {
      return lines_[base].has(" TOP->" + name + " ");
    };
    if (is_new && std::ranges::any_of(clocks_, is_clock)) netlist_.pclock.push_back(bits->second);
    if (lines_[base].has("[LV]")) {
      nodes_[bits->second].inputs.push_back(statement);
      nodes_[statement].is_register = is_clocked_;
      if (is_clocked_) registers_.push_back(statement);
    } else if (is_clocked_) {
      nodes_[statement].sampled.push_back(bits->second + 1);
    } else {
      nodes_[statement].inputs.push_back(bits->second + 1);
      ++nodes_[statement].reads;
    }
  }

  std::vector<TreeLine> lines_;
  const Arguments& clocks_;
  Netlist netlist_;
  std::vector<Netlist::Node>& nodes_ = netlist_.nodes;
  /// The node of what is written to a range of bits. The next node is what is read from it.
  std::map<std::pair<Position, Position>, std::size_t> bits_;
  std::map<std::size_t, std::pair<std::size_t, double>> nets_;  ///< Label and delay, by variable.
  std::map<std::size_t, std::size_t> blocks_;
  // Of the instance being read.
  std::map<std::size_t, double> delays_;
  std::vector<std::size_t> labelled_;
  // Of the process being read.
  bool is_clocked_ = false;
  std::vector<std::size_t> registers_;
};

}  // namespace

Netlist read_netlist(std::string_view dump, const Arguments& clocks) {
  return NetlistReader(dump, clocks).read();
}

}  // namespace caper::tool::build
