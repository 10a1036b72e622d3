#include "tools/lib/build/verilog/delay_paths.hpp"

#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <set>

#include "host/base/refusal.hpp"
#include "tools/lib/build/verilog/delays.hpp"

namespace caper::tool::build {
namespace {

class DelayPaths {
 public:
  DelayPaths(Netlist netlist, const VerilogText& text) : netlist_(std::move(netlist)), text_(text) {
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      for (const std::size_t input : nodes_[node].inputs) outputs_[input].push_back(node);
      if (std::isinf(nodes_[node].delay)) refuse_at(node, "this delay is not a constant");
      has_delayed_registers_ |= nodes_[node].is_register && nodes_[node].delay > 0;
    }
    for (std::vector<std::size_t> stack = netlist_.pclock; !stack.empty();) {
      const std::size_t node = stack.back();
      stack.pop_back();
      // Not into a latch, such as that of a clock gate's enable.
      if (nodes_[node].is_condition || !follows_pclock_.insert(node).second) continue;
      stack.insert(stack.end(), outputs_[node].begin(), outputs_[node].end());
    }
  }

  void check() {
    for (const Netlist::Clock& clock : netlist_.clocks) trace(clock);
    // Each node's longest path so far. They grow until they reach the limit, as any loop's does.
    std::vector<std::size_t> paths(nodes_.size());
    std::deque<std::size_t> changed;
    const auto reach = [&](std::size_t node, std::size_t path) {
      const double ps = steps_[path].ps + ps_of(node);
      if (ps <= steps_[paths[node]].ps) return;
      if (nodes_[node].delay > 0) steps_.push_back({ps, node, std::exchange(path, steps_.size())});
      if (ps >= limit_ns_ * 1000) refuse_path(path);
      paths[node] = path;
      changed.push_back(node);
    };
    for (std::size_t node = 0; node < nodes_.size(); ++node) reach(node, 0);
    for (; !changed.empty(); changed.pop_front()) {
      for (const std::size_t next : outputs_[changed.front()]) reach(next, paths[changed.front()]);
    }
  }

 private:
  /// A path's last delay, and the sum up to there.
  struct Step {
    double ps;
    std::size_t node;
    std::size_t previous;
  };

  /// Whole, so that sums are exact.
  [[nodiscard]] double ps_of(std::size_t node) const {
    return nodes_[node].delay > 0 ? std::max(1.0, std::round(nodes_[node].delay * 1000)) : 0;
  }

  /// Back through buffers and inverters, and through any logic that ha_pclock passes.
  void trace(const Netlist::Clock& clock) {
    std::set<std::pair<std::size_t, bool>> seen;
    for (std::vector stack{std::pair(clock.node, clock.falls)}; !stack.empty();) {
      const auto [at, falls] = stack.back();
      stack.pop_back();
      if (!seen.emplace(at, falls).second) continue;
      const Netlist::Node& node = nodes_[at];
      if (falls && std::ranges::count(netlist_.pclock, at) != 0) limit_ns_ = 2;
      if (!node.is_register && node.delay > 0) refuse_at(at, "this delay times a clock");
      if (node.is_register) {
        // Delays on registers let a clock that has none sample their old values.
        if (has_delayed_registers_ && node.label != 0 && text_[node.label - kFirstLabel] == "<=")
          refuse_at(at, "this clock must come before the design's delayed registers");
        outputs_[at].insert(outputs_[at].end(), clock.registers.begin(), clock.registers.end());
        continue;
      }
      for (const std::size_t input : node.inputs) {
        if (node.reads <= 1 || follows_pclock_.contains(input))
          stack.emplace_back(input, falls != (node.inverts && node.reads == 1));
      }
    }
  }

  [[nodiscard]] std::string location(std::size_t node) const {
    return text_.location(nodes_[node].label - kFirstLabel);
  }

  [[noreturn]] void refuse_at(std::size_t node, const std::string& reason) const {
    refuse("{}: {}{}", location(node), reason, kDelayAdvice);
  }

  [[noreturn]] void refuse_path(std::size_t last) const {
    std::deque<std::string> terms;
    std::map<std::string, std::size_t> counts;
    for (std::size_t step = last; step != 0; step = steps_[step].previous) {
      const std::size_t node = steps_[step].node;
      const std::string term = fmt::format("{} ns at {}", ps_of(node) / 1000, location(node));
      if (counts[term]++ == 0) terms.push_front(term);
    }
    for (std::string& term : terms) {
      if (counts[term] > 1) term = fmt::format("{} times {}", counts[term], term);
    }
    refuse_at(steps_[last].node,
              fmt::format("a path's delays add up to {} ns here ({}), which reaches the next clock "
                          "edge, {} ns on",
                          steps_[last].ps / 1000, fmt::join(terms, ", "), limit_ns_));
  }

  Netlist netlist_;
  const VerilogText& text_;
  const std::vector<Netlist::Node>& nodes_ = netlist_.nodes;
  std::vector<std::vector<std::size_t>> outputs_{nodes_.size()};
  std::set<std::size_t> follows_pclock_;
  std::vector<Step> steps_{{0, 0, 0}};  ///< The first is the empty path.
  int limit_ns_ = 4;
  bool has_delayed_registers_ = false;
};

}  // namespace

void check_delay_paths(Netlist netlist, const VerilogText& text) {
  DelayPaths(std::move(netlist), text).check();
}

}  // namespace caper::tool::build
