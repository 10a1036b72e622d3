#include "tools/lib/build/verilator/pin_uses.hpp"

#include <set>

#include "host/base/words.hpp"
#include "tools/lib/build/axi/pin_roles.hpp"
#include "tools/lib/build/verilog/module_text.hpp"

namespace caper::tool::build {
namespace {

/// A variable's address, and whether it is inverted.
using Literal = std::pair<std::size_t, bool>;

struct Uses {
  bool is_clock = false;
  // Each has whether it is active low, and so two members if the design uses it both ways.
  std::set<bool> asynchronous;
  std::set<bool> synchronous;
};

class UseFinder {
 public:
  explicit UseFinder(const std::vector<TreeLine>& tree) : tree_(tree) {
    for (std::size_t at = 0; at + 1 < tree.size(); ++at) {
      if (tree[at].kind == "SENTREE") read_process(at);
      if (tree[at].end == at + 1 || !is_one_of(tree[at].kind, {"PIN", "ASSIGNW"})) continue;
      const std::optional<Literal> from = literal(at + 1);
      const TreeLine& to = tree[tree[at].kind == "PIN" ? at : tree[at + 1].end];
      if (from && to.kind != "SEL")
        copies_.emplace(from->first, Literal(variable(to), from->second));
    }
  }

  /// Those of a variable and of all its copies.
  Uses uses_of(std::size_t variable) {
    Uses all;
    std::set<Literal> seen;
    for (std::vector<Literal> open{{variable, false}}; !open.empty();) {
      const auto [address, inverted] = open.back();
      open.pop_back();
      if (address == 0 || !seen.emplace(address, inverted).second) continue;
      const Uses& own = uses_[address];
      all.is_clock |= own.is_clock;
      for (const bool is_low : own.asynchronous) all.asynchronous.insert(is_low != inverted);
      for (const bool is_low : own.synchronous) all.synchronous.insert(is_low != inverted);
      for (auto [copy, end] = copies_.equal_range(address); copy != end; ++copy)
        open.emplace_back(copy->second.first, copy->second.second != inverted);
    }
    return all;
  }

 private:
  static std::size_t variable(const TreeLine& line) { return line.address(" VAR "); }

  /// As in `a`, `!a` and `a == 0`.
  [[nodiscard]] std::optional<Literal> literal(std::size_t at) const {
    const TreeLine& line = tree_[at];
    if (line.kind == "VARREF") return Literal(variable(line), false);
    std::size_t operand = at + 1;
    bool inverts = is_one_of(line.kind, {"NOT", "LOGNOT"});
    if (is_one_of(line.kind, {"EQ", "NEQ", "EQCASE", "NEQCASE"})) {
      std::size_t constant = tree_[operand].end;
      if (tree_[operand].kind == "CONST") std::swap(operand, constant);
      if (tree_[constant].kind != "CONST") return std::nullopt;
      inverts = (tree_[constant].number("h", 16) == 0) == line.kind.starts_with("EQ");
    } else if (!inverts && line.kind != "EXTEND") {
      return std::nullopt;
    }
    std::optional<Literal> inner = literal(operand);
    if (inner) inner->second ^= inverts;
    return inner;
  }

  /// Whether that branch of an `if` assigns only constants. Nothing if it assigns nothing.
  [[nodiscard]] std::optional<bool> is_constant(std::size_t test, char branch) const {
    std::optional<bool> constant;
    for (std::size_t item = test + 1; item < tree_[test].end; item = tree_[item].end) {
      for (std::size_t at = item; tree_[item].slot == branch && at < tree_[item].end; ++at) {
        if (tree_[at].kind == "ASSIGNDLY")
          constant = constant.value_or(true) && tree_[at + 1].kind == "CONST";
      }
    }
    return constant;
  }

  void read_process(std::size_t list) {
    std::size_t test = tree_[list].end;
    while (test < tree_.size() && tree_[test].kind == "BEGIN") ++test;
    const bool has_test = test < tree_.size() && tree_[test].kind == "IF";
    const std::optional<Literal> tested = has_test ? literal(test + 1) : std::nullopt;
    std::vector<Literal> edges;
    for (std::size_t item = list + 1; item < tree_[list].end; item = tree_[item].end) {
      if (!tree_[item].has("[POS]") && !tree_[item].has("[NEG]")) return;
      const Literal edge = literal(item + 1).value_or(Literal());
      edges.emplace_back(edge.first, edge.second != tree_[item].has("[NEG]"));
    }
    if (edges.size() == 2 && tested && std::erase(edges, *tested) == 1) {
      uses_[tested->first].asynchronous.insert(tested->second);
    } else if (edges.size() == 1 && tested) {
      const std::optional<bool> then = is_constant(test, '2');
      const std::optional<bool> otherwise = is_constant(test, '3');
      if (then && otherwise && then != otherwise)
        uses_[tested->first].synchronous.insert(tested->second == *then);
    }
    if (edges.size() == 1) uses_[edges[0].first].is_clock = true;
  }

  const std::vector<TreeLine>& tree_;
  std::multimap<std::size_t, Literal> copies_;
  std::map<std::size_t, Uses> uses_;
};

}  // namespace

void find_uses(std::vector<Pin>& pins, const std::vector<TreeLine>& tree) {
  UseFinder finder(tree);
  // Beside a named clock, another input with edges is likely to be a test port's or a serial one's.
  const bool has_clock = std::ranges::any_of(pins, is_clock);
  for (Pin& pin : pins) {
    if (!pin.is_input || pin.bits != 1 || pin.name != pin.member || is_clock(pin)) continue;
    const auto port = std::ranges::find_if(tree, [&](const TreeLine& line) {
      return line.kind == "VAR" && line.name() == pin.name && line.has(" INPUT");
    });
    const Uses uses = finder.uses_of(port == tree.end() ? 0 : port->address());
    const bool is_named_reset = reset_sense(pin, pins).has_value();
    if (uses.asynchronous.size() == 1) {
      pin.use = *uses.asynchronous.begin() ? Pin::Use::LowReset : Pin::Use::HighReset;
    } else if (is_named_reset && uses.asynchronous.empty() && uses.synchronous == std::set{true}) {
      // An enable can look like this too, so it neither makes a reset nor outweighs an `_n`.
      pin.use = Pin::Use::LowReset;
    } else if (uses.is_clock && !has_clock && !is_named_reset) {
      pin.use = Pin::Use::Clock;
    }
  }
}

void find_timed_ports(std::vector<Pin>& pins, std::string_view source, const std::string& top) {
  constexpr std::string_view kKey = "ASSOCIATED_BUSIF";
  if (source.find(kKey) == std::string_view::npos) return;
  const VerilogText text(source);
  for (std::size_t at = module_named(text, top); at < text.size() && text[at] != "endmodule";
       ++at) {
    const std::size_t key = text[at].find(kKey);
    if (key == std::string_view::npos) continue;
    std::string names(text[at].substr(key + kKey.size()));
    names.resize(std::min(names.find_first_of(",\""), names.size()));
    std::ranges::replace(names, ':', ' ');
    std::size_t input = at;
    while (input < text.size() && text[input] != "input") ++input;
    const auto pin = std::ranges::find(pins, text[text.find(input, {",", ";"}) - 1], &Pin::name);
    if (pin != pins.end()) pin->timed_ports = split_at_spaces(names);
  }
}

}  // namespace caper::tool::build
