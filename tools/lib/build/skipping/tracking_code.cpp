#include "tools/lib/build/skipping/tracking_code.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

namespace caper::tool::build::skipping {
namespace {

using Kind = Expression::Kind;

/// The name of an operator's or a function's rtl::Operation, or nothing.
std::string_view operation_of(std::string_view word) {
  static const std::map<std::string_view, std::string_view> kOperations{
      {"+", "Add"},
      {"-", "Subtract"},
      {"*", "Multiply"},
      {"/", "Divide"},
      {"%", "Remainder"},
      {"&", "And"},
      {"|", "Or"},
      {"^", "Xor"},
      {"<<", "ShiftLeft"},
      {">>", "ShiftRight"},
      {"==", "Equal"},
      {"!=", "NotEqual"},
      {"<", "Less"},
      {"<=", "LessOrEqual"},
      {">", "Greater"},
      {">=", "GreaterOrEqual"},
      {"VL_LTS", "Less"},
      {"VL_LTES", "LessOrEqual"},
      {"VL_GTS", "Greater"},
      {"VL_GTES", "GreaterOrEqual"},
      {"VL_DIV", "Divide"},
      {"VL_MODDIV", "Remainder"},
      {"VL_SHIFTL", "ShiftLeft"},
      {"VL_SHIFTR", "ShiftRight"}};
  const auto found = kOperations.find(word);
  return found == kOperations.end() ? "" : found->second;
}

/// Writes calls of the tracker in postfix order, each followed by a comma. They evaluate parts of
/// the statement a second time, so they must leave out any that changes something.
class TrackingWriter {
 public:
  explicit TrackingWriter(const Effects& effects) : effects_(effects) {}

  std::string write(const Statement& statement) {
    if (statement.value == nullptr) return {};
    survey(*statement.value);
    if (statement.target != nullptr) survey(*statement.target);
    if (names_.empty() || effects_.always_has(statement)) return {};
    if (changes_state_) {
      step("give_up()");
    } else if (statement.kind == Statement::Kind::Call) {
      write_call_statement(*statement.value);
    } else {
      write_value(*statement.value);
      assign(statement.target);
    }
    return fmt::format("(caper_varies[{}] ? ({}0) : 0)", fmt::join(names_, "] | caper_varies["),
                       code_);
  }

 private:
  /// Notes the parts that need more than their value.
  bool survey(const Expression& expression) {
    bool is_special = is_tracked(expression) || effects_.has_own(expression);
    if (is_tracked(expression)) names_.insert(name_hash(*expression.variable));
    // With those four, older Verilators set their triggers, and compare and copy arrays.
    const bool is_routine =
        (expression.kind == Kind::Method && !expression.word.starts_with("assert") &&
         !is_one_of(expression.word, {"at", "set", "neq", "assign"})) ||
        (expression.kind == Kind::Call && !is_arithmetic(expression.word));
    changes_state_ = changes_state_ || (is_routine && !effects_.has_own(expression));
    for (const Expression* operand : expression.operands)
      is_special = survey(*operand) || is_special;
    if (is_special) special_.insert(&expression);
    return is_special;
  }

  template <typename... Arguments>
  void step(fmt::format_string<Arguments...> call, Arguments&&... arguments) {
    code_ += "caper_tracker." + fmt::format(call, std::forward<Arguments>(arguments)...) + ", ";
  }

  void apply(std::string_view operation) { step("apply(caper::rtl::Operation::{})", operation); }

  void assign(const Expression* target) {
    if (target != nullptr && effects_.may_have(*target)) return step("give_up()");
    if (target != nullptr) require_constant_indices(*target);
    if (target == nullptr || !is_tracked(*target)) return step("require_constant()");
    step("store({}, {})", target->text, name_hash(*target->variable));
  }

  void require_constant_indices(const Expression& place) {
    if (place.operands.empty()) return;
    require_constant_indices(*place.operands[0]);
    if (place.kind != Kind::Index || !special_.contains(place.operands[1])) return;
    write_value(*place.operands[1]);
    step("require_constant()");
  }

  /// Returns how many it has pushed.
  unsigned write_arguments(const Expression& call, const Expression* except) {
    unsigned count = 0;
    for (const Expression* argument : call.operands) {
      if (argument == except || !special_.contains(argument)) continue;
      write_value(*argument);
      ++count;
    }
    return count;
  }

  void write_call_statement(const Expression& call) {
    const Expression* result = wide_result(call);
    if (call.word == "VL_ASSIGN_W") {
      write_value(*call.operands.back());
    } else {
      step("call({}, 0U)", write_arguments(call, result));
    }
    assign(result);
  }

  void write_value(const Expression& value) {
    const std::vector<Expression*>& operands = value.operands;
    if (!special_.contains(&value)) return step("push({})", value.text);
    if (effects_.always_has(value)) return step("give_up()");
    switch (value.kind) {
      case Kind::Cast:
        write_value(*operands[0]);
        return step("resize(8 * sizeof({}))", value.word);
      case Kind::Unary:
        return write_unary(value);
      case Kind::Choice:
        return write_choice(*operands[0], *operands[1], *operands[2]);
      case Kind::Binary:
        if (value.word == "&&") return write_logic(value, true);
        if (value.word == "||") return write_logic(value, false);
        write_value(*operands[0]);
        write_value(*operands[1]);
        return apply(operation_of(value.word));
      case Kind::Call:
        return write_call(value);
      default:
        if (value.kind == Kind::Method && value.word == "neq") return write_call(value);
        if (effects_.may_have(value)) return step("give_up()");
        require_constant_indices(value);
        if (!is_tracked(value)) return step("push({})", value.text);
        return step("load({}, {})", value.text, name_hash(*value.variable));
    }
  }

  void write_unary(const Expression& value) {
    if (value.word != "~") step("push(0U)");
    write_value(*value.operands[0]);
    if (value.word == "~") return step("invert()");
    apply(value.word == "-" ? "Subtract" : "Equal");
  }

  void write_choice(const Expression& condition, const Expression& if_true,
                    const Expression& if_false) {
    write_value(condition);
    code_ += "caper_tracker.test() ? (";
    write_value(if_true);
    code_ += "0) : (";
    write_value(if_false);
    code_ += "0), ";
  }

  void write_logic(const Expression& value, bool is_and) {
    const Expression decided{Kind::Literal, is_and ? "0U" : "1U"};
    write_choice(*value.operands[0], is_and ? *value.operands[1] : decided,
                 is_and ? decided : *value.operands[1]);
    write_truth();
  }

  void write_truth() {
    step("push(0U)");
    apply("NotEqual");
  }

  /// Such as VL_LTS_III(bits, left, right).
  void write_call(const Expression& call) {
    const std::vector<Expression*>& arguments = call.operands;
    const std::size_t mark = call.word.rfind('_');
    const std::string_view name = call.word.substr(0, mark);
    const bool is_narrow = call.word.find_first_not_of("IQ", mark + 1) == std::string_view::npos;
    if (call.word.ends_with("LIKELY")) {
      write_value(*arguments[0]);
      write_truth();
    } else if (is_narrow && name == "VL_EXTENDS" && arguments.size() == 3) {
      write_value(*arguments[2]);
      step("extend_sign({}, {})", arguments[1]->text, call.word[mark + 1] == 'Q' ? 64 : 32);
    } else if (is_narrow && !operation_of(name).empty() && arguments.size() >= 3 &&
               !(name == "VL_SHIFTL" && call.word.ends_with('Q'))) {
      for (const Expression* operand : std::span(arguments).last(2)) {
        write_value(*operand);
        if (name.ends_with('S')) step("bias({})", arguments[0]->text);
        if (call.word[mark + 1] == 'Q') step("resize(64)");
      }
      apply(operation_of(name));
      step("resize({})", call.word[mark + 1] == 'Q' ? 64 : 32);
    } else if (effects_.may_have(call)) {
      step("give_up()");
    } else {
      step("call({}, {})", write_arguments(call, nullptr), call.text);
    }
  }

  const Effects& effects_;
  std::set<unsigned> names_;
  std::unordered_set<const Expression*> special_;
  bool changes_state_ = false;
  std::string code_;
};

}  // namespace

unsigned name_hash(const Variable& variable) {
  return static_cast<unsigned>(std::hash<std::string_view>()(variable.name) % 256);
}

std::string tracking_code(const Statement& statement, const Effects& effects) {
  return TrackingWriter(effects).write(statement);
}

}  // namespace caper::tool::build::skipping
