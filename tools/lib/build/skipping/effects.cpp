#include "tools/lib/build/skipping/effects.hpp"

namespace caper::tool::build::skipping {
namespace {

using Kind = Expression::Kind;

/// The SHIFTL and the WWI of VL_SHIFTL_WWI.
std::pair<std::string_view, std::string_view> split_name(std::string_view function) {
  if (!function.starts_with("VL_")) return {};
  function.remove_prefix(3);
  const std::size_t mark = std::min(function.find('_'), function.size() - 1);
  return {function.substr(0, function.find('_')), function.substr(mark + 1)};
}

bool is_operand(const Expression* expression) { return expression->kind != Kind::Literal; }

}  // namespace

bool is_arithmetic(std::string_view function) {
  static const std::unordered_set<std::string_view> kNames{
      "ADD",     "AND",          "ASSIGN",    "ASSIGNBIT", "ASSIGNSEL", "BITBIT", "BITISSET",
      "BITSEL",  "BITWORD",      "CHANGEXOR", "CLOG2",     "CONCAT",    "COND",   "CONST",
      "CONSTHI", "CONSTLO",      "COUNTBITS", "COUNTONES", "DIV",       "DIVS",   "EQ",
      "EXTEND",  "EXTENDS",      "GT",        "GTE",       "GTES",      "GTS",    "ISTOR",
      "ITOR",    "LIKELY",       "LT",        "LTE",       "LTES",      "LTS",    "MODDIV",
      "MODDIVS", "MOSTSETBITP1", "MUL",       "MULS",      "NEGATE",    "NEQ",    "NOT",
      "ONEHOT",  "ONEHOT0",      "OR",        "POW",       "POWSS",     "REDAND", "REDOR",
      "REDXOR",  "REPLICATE",    "RTOI",      "RTOIROUND", "SCOPED",    "SEL",    "SHIFTL",
      "SHIFTR",  "SHIFTRS",      "STREAML",   "SUB",       "UNLIKELY",  "XOR",    "ZERO"};
  return kNames.contains(split_name(function).first);
}

const Expression* wide_result(const Expression& call) {
  const auto [name, types] = split_name(call.word);
  // For a reduction or a comparison, the letter is that of its operands. The others keep some bits.
  if (call.kind != Kind::Call || !types.starts_with('W') || name.starts_with("RED") ||
      name.starts_with("ONEHOT") || name.starts_with("COUNT") || name.starts_with("LT") ||
      name.starts_with("GT") ||
      is_one_of(name, {"EQ", "NEQ", "CLOG2", "MOSTSETBITP1", "CHANGEXOR", "BITISSET", "ASSIGNBIT",
                       "ASSIGNSEL", "CONSTHI", "CONSTLO"})) {
    return nullptr;
  }
  // Only widths come before it.
  const auto result = std::ranges::find_if(call.operands, is_operand);
  return result != call.operands.end() && (*result)->variable != nullptr ? *result : nullptr;
}

Effects::Effects(std::span<const SourceFile> files) {
  const auto leaves_its_function = [&](const Statement& statement) {
    return statement.kind == Statement::Kind::Unknown || statement.has([&](const Expression& part) {
      return part.kind == Kind::Scope ||
             (has_own(part) && (&part != statement.value || always_has(statement)));
    });
  };
  std::unordered_set<std::string_view> others;
  for (const SourceFile& file : files) {
    for (const Function& function : file.functions) {
      const bool is_pure =
          function.is_understood && std::ranges::none_of(function.statements, leaves_its_function);
      if (!function.has_self && !is_pure) others.insert(function.name);
      known_.insert(function.name);
      // Methods of different classes may share a name.
      if (others.contains(function.name)) known_.erase(function.name);
    }
  }
}

bool Effects::has_own(const Expression& expression) const {
  const std::vector<Expression*>& operands = expression.operands;
  const auto is_known = [&] {
    return known_.contains(expression.word) &&
           std::ranges::none_of(operands, [](const Expression* argument) {
             return argument->variable != nullptr && argument->variable->is_memory;
           });
  };
  switch (expression.kind) {
    case Kind::Variable:
      return expression.variable == nullptr || expression.variable->kind == Variable::Kind::Opaque;
    case Kind::Call:
      // One that has a wide result is followed only as a statement.
      if (is_arithmetic(expression.word)) return wide_result(expression) != nullptr;
      return !is_known();
    case Kind::Method:
      if (operands[0]->word == "_vm_contextp__") {
        return !is_one_of(expression.word, {"assertOn", "assertOnGet", "assertCtlGet"}) ||
               (expression.word == "assertOn" && operands.size() != 1);
      }
      if (operands[0]->variable == nullptr) return !is_known();
      // Those two compare and copy an array whose elements feed each other.
      return !operands[0]->variable->is_trigger && !is_one_of(expression.word, {"neq", "assign"});
    default:
      return expression.kind == Kind::Unknown;
  }
}

bool Effects::always_has(const Expression& expression) const {
  for (std::size_t i = 0; i < expression.operands.size(); ++i) {
    if (!is_conditional(expression, i) && always_has(*expression.operands[i])) return true;
  }
  return has_own(expression);
}

bool Effects::may_have(const Expression& expression) const {
  return any_part(expression, [&](const Expression& part) { return has_own(part); });
}

bool Effects::always_has(const Statement& statement) const {
  if (statement.kind == Statement::Kind::Unknown) return true;
  if (statement.kind == Statement::Kind::Call && is_arithmetic(statement.value->word)) {
    return std::ranges::any_of(statement.value->operands,
                               [&](const Expression* operand) { return always_has(*operand); });
  }
  return always_has(*statement.value) ||
         (statement.target != nullptr && always_has(*statement.target));
}

}  // namespace caper::tool::build::skipping
