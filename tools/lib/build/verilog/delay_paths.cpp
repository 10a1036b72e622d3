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
    for (std::size_t clock = 0; clock < netlist_.clocks.size(); ++clock) trace(clock);
    add_up_paths();
    std::map<Edge, std::vector<std::size_t>> registers;
    for (std::size_t clock = 0; clock < netlist_.clocks.size(); ++clock) {
      const std::vector<std::size_t>& its = netlist_.clocks[clock].registers;
      const Edge edge = edge_of(clock);
      if (edge.latest > 0) registers[edge].insert(registers[edge].end(), its.begin(), its.end());
    }
    for (const auto& [edge, sampling] : registers) check_sampling(edge, sampling);
  }

 private:
  /// When a clock's edge comes, after that of the input that it is made from.
  struct Edge {
    int depth = 0;  ///< The registers on its way.
    double earliest = 0;
    double latest = 0;

    auto operator<=>(const Edge&) const = default;
  };

  void add_up_paths() {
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

  Edge edge_of(std::size_t clock) {
    // An entry from the start ends the search in a ring of clocks.
    const auto [known, is_new] = edges_.try_emplace(clock);
    if (!is_new) return known->second;
    Edge edge;
    for (const std::size_t maker : makers_[clock]) {
      // An initial value has no clock.
      if (!clock_of_.contains(maker)) continue;
      const Edge before = edge_of(clock_of_[maker]);
      const double earliest = before.earliest + ps_of(maker);
      edge = {std::max(edge.depth, before.depth + 1),
              edge.depth == 0 ? earliest : std::min(edge.earliest, earliest),
              std::max(edge.latest, before.latest + ps_of(maker))};
    }
    return known->second = edge;
  }

  /// Without delays, an edge sees the new values of just those registers whose clocks are less
  /// deep. With them, it sees those that have arrived.
  void check_sampling(const Edge& edge, const std::vector<std::size_t>& registers) {
    // From each node to those registers: the longest delay, and a node that has a part of it.
    std::map<std::size_t, std::pair<double, std::size_t>> paths;
    std::deque<std::size_t> changed;
    const auto reach_from = [&](std::size_t node, std::pair<double, std::size_t> path) {
      for (const auto* sources : {&nodes_[node].inputs, &nodes_[node].sampled}) {
        for (const std::size_t source : *sources) {
          const std::pair longer(path.first + ps_of(source),
                                 ps_of(source) > 0 ? source : path.second);
          const auto [known, is_new] = paths.try_emplace(source, longer);
          if (!is_new && longer.first <= known->second.first) continue;
          known->second = longer;
          if (!nodes_[source].is_register) changed.push_back(source);
        }
      }
    };
    for (const std::size_t node : registers) reach_from(node, {0, node});
    for (; !changed.empty(); changed.pop_front())
      reach_from(changed.front(), paths[changed.front()]);
    for (const auto& [node, path] : paths) {
      if (!clock_of_.contains(node)) continue;
      const Edge launch = edge_of(clock_of_[node]);
      const bool is_late = launch.depth < edge.depth && launch.latest + path.first > edge.earliest;
      const bool is_early = launch.depth >= edge.depth && launch.earliest < edge.latest &&
                            launch.earliest + ps_of(node) <= edge.latest && launch != edge;
      if (!is_late && !is_early) continue;
      const std::vector<std::size_t>& makers = makers_[clock_of_[registers.front()]];
      refuse_at(path.first > 0
                    ? path.second
                    : std::ranges::max(makers, {}, [&](std::size_t maker) { return ps_of(maker); }),
                "this delay decides whether a clock that a register makes samples an old value or "
                "a new one");
    }
  }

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

  /// Back through buffers and inverters, and through any logic that a clock input passes.
  void trace(std::size_t index) {
    const Netlist::Clock& clock = netlist_.clocks[index];
    for (const std::size_t node : clock.registers) clock_of_[node] = index;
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
        makers_[index].push_back(at);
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
    return nodes_[node].label == 0 ? "a clock" : text_.location(nodes_[node].label - kFirstLabel);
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
  std::map<std::size_t, std::size_t> clock_of_;  // By register.
  // By clock.
  std::map<std::size_t, std::vector<std::size_t>> makers_;
  std::map<std::size_t, Edge> edges_;
  std::vector<Step> steps_{{0, 0, 0}};  ///< The first is the empty path.
  int limit_ns_ = 4;
  bool has_delayed_registers_ = false;
};

}  // namespace

void check_delay_paths(Netlist netlist, const VerilogText& text) {
  DelayPaths(std::move(netlist), text).check();
}

}  // namespace caper::tool::build
