#include "tools/lib/build/skipping/counters.hpp"

#include <map>
#include <utility>

#include "tools/lib/build/skipping/effects.hpp"

namespace caper::tool::build::skipping {
namespace {

using Kind = Expression::Kind;

// Code is measured in expressions. Tracking one takes about as long to compile as copying four, and
// as optimising two. The copies may take a second, or add an eighth to a large design's time.
constexpr std::size_t kTrackingCost = 4;
constexpr std::size_t kLeastBudget = 80'000;
constexpr std::size_t kShareOfDesign = 4;

/// Which variables' values go into which others.
class DataFlow {
 public:
  DataFlow(std::span<const SourceFile> files,
           const std::unordered_set<std::string_view>& fixed_ports)
      : fixed_ports_(fixed_ports) {
    std::size_t total = 0;
    for (const SourceFile& file : files) {
      for (const Function& function : file.functions) {
        copying_costs_.push_back(0);
        for (const Statement& statement : function.statements) read(statement);
        total += copying_costs_.back();
      }
    }
    budget_ = std::max(kLeastBudget, total / kShareOfDesign);
  }

  /// The likeliest first: counters under few conditions, and then what they are always copied to.
  void track_counters() {
    std::multimap<unsigned, std::vector<Variable*>> queue;
    for (const auto& [from, step] : sums_) {
      std::vector<Variable*> loop = way(step.to, from);
      if (!loop.empty()) queue.emplace(step.doubt + (from->is_one_byte ? 2 : 0), std::move(loop));
    }
    while (!queue.empty()) {
      const auto entry = queue.extract(queue.begin());
      for (Variable* variable : entry.mapped()) {
        if (!track(variable)) continue;
        // A counter is no use without the copies that are made as often as it counts.
        for (const Flow& flow : uses_[variable].flows)
          queue.emplace(std::max(entry.key(), flow.doubt), std::vector{flow.to});
      }
    }
  }

 private:
  struct Flow {
    Variable* to;        ///< Null where the value only decides something.
    unsigned doubt = 0;  ///< That it happens while the design waits.
    bool adds = false;
    bool is_parity = false;
  };
  struct Uses {
    std::vector<Flow> flows;
    std::vector<std::size_t> statements;
    bool is_passed = false;  ///< To a function, which would see it under another name.
  };
  struct Cost {
    std::size_t tracking;
    std::size_t function;
  };

  void read(const Statement& statement) {
    if (statement.value == nullptr) return;
    statements_.push_back({0, copying_costs_.size() - 1});
    const Expression* target = target_of(statement);
    const Flow flow{target != nullptr ? target->variable : nullptr, statement.depth};
    if (target != nullptr) follow(*target, {nullptr});
    if (statement.kind == Statement::Kind::Call && target != nullptr) {
      for (const Expression* argument : statement.value->operands) {
        if (argument != target) follow(*argument, flow);
      }
    } else {
      follow(*statement.value, flow);
    }
  }

  void follow(const Expression& value, Flow flow) {
    ++copying_costs_.back();
    statements_.back().tracking += kTrackingCost;
    if (value.variable != nullptr && value.operands.empty()) note_use(*value.variable, flow);
    if (value.kind == Kind::Binary && is_one_of(value.word, {"+", "-"})) {
      flow.adds = true;
      flow.doubt += std::ranges::any_of(value.operands, is_step) ? 0 : 4;
    }
    flow.is_parity = flow.is_parity || value.word.starts_with("VL_REDXOR");
    flow.doubt += value.kind == Kind::Choice;
    const bool compares =
        value.is_comparison() || value.word.starts_with("VL_LT") || value.word.starts_with("VL_GT");
    const bool passes = value.kind == Kind::Call && !value.operands.empty() &&
                        value.operands[0]->kind == Kind::Scope;
    for (std::size_t i = 0; i < value.operands.size(); ++i) {
      const Expression& operand = *value.operands[i];
      if (passes && operand.variable != nullptr) uses_[operand.variable].is_passed = true;
      const bool decides = compares || (value.kind == Kind::Index && i == 1) ||
                           (value.kind == Kind::Choice && i == 0);
      follow(operand, decides ? Flow{nullptr} : flow);
    }
  }

  /// A constant or a flag.
  static bool is_step(const Expression* value) {
    while (value->kind == Kind::Cast) value = value->operands[0];
    return value->kind == Kind::Literal || value->is_comparison() ||
           (value->variable != nullptr && value->variable->is_one_bit);
  }

  void note_use(Variable& from, const Flow& flow) {
    Uses& uses = uses_[&from];
    uses.statements.push_back(statements_.size() - 1);
    // Of the single bits, only parity is worth following. The others are conditions.
    if (flow.to == nullptr || (flow.to->is_one_bit != from.is_one_bit && !flow.is_parity)) return;
    uses.flows.push_back(flow);
    if (flow.adds && !from.is_one_bit && !flow.to->is_one_bit) sums_.emplace_back(&from, flow);
  }

  /// The variables on a short way, as from a counter's next value to the counter. Empty for none.
  std::vector<Variable*> way(Variable* from, const Variable* to) {
    constexpr std::size_t kMostVisited = 64;
    // Each with the index of the one before it.
    std::vector<std::pair<Variable*, std::size_t>> visited{{from, 0}};
    for (std::size_t i = 0; i < visited.size() && visited.back().first != to; ++i) {
      for (const Flow& flow : uses_[visited[i].first].flows) {
        if (visited.back().first == to) break;
        if (flow.to == to || (visited.size() < kMostVisited &&
                              std::ranges::count(visited, flow.to,
                                                 &std::pair<Variable*, std::size_t>::first) == 0)) {
          visited.emplace_back(flow.to, i);
        }
      }
    }
    if (visited.back().first != to) return {};
    std::vector<Variable*> found{from};
    for (std::size_t i = visited.size() - 1; i != 0; i = visited[i].second)
      found.push_back(visited[i].first);
    return found;
  }

  /// True if it is new, and within the budget.
  bool track(Variable* variable) {
    const Uses& uses = uses_[variable];
    if (!considered_.insert(variable).second || variable->kind != Variable::Kind::Numbers ||
        variable->is_memory || uses.is_passed || fixed_ports_.contains(variable->name)) {
      return false;
    }
    std::unordered_set<std::size_t*> costs;
    for (const std::size_t statement : uses.statements)
      costs.insert(
          {&statements_[statement].tracking, &copying_costs_[statements_[statement].function]});
    std::size_t sum = 0;
    // NOLINTBEGIN(bugprone-nondeterministic-pointer-iteration-order): a sum has no order.
    for (const std::size_t* cost : costs) sum += *cost;
    if (sum > budget_) return false;
    budget_ -= sum;
    for (std::size_t* cost : costs) *cost = 0;
    // NOLINTEND(bugprone-nondeterministic-pointer-iteration-order)
    return variable->is_tracked = true;
  }

  const std::unordered_set<std::string_view>& fixed_ports_;
  std::unordered_map<const Variable*, Uses> uses_;
  std::vector<std::pair<Variable*, Flow>> sums_;
  std::unordered_set<const Variable*> considered_;
  // Each cost becomes 0 once it is paid.
  std::vector<Cost> statements_;
  std::vector<std::size_t> copying_costs_;  ///< By function.
  std::size_t budget_ = 0;
};

}  // namespace

void choose_counters(std::span<const SourceFile> files,
                     const std::unordered_set<std::string_view>& fixed_ports) {
  DataFlow(files, fixed_ports).track_counters();
}

}  // namespace caper::tool::build::skipping
