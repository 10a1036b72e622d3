#pragma once

#include <span>

#include "tools/lib/build/skipping/functions.hpp"

namespace caper::tool::build::skipping {

/// Whether Verilator's library computes that function from its arguments alone.
bool is_arithmetic(std::string_view function);

/// For a call of such a function that puts a wide result into an argument: that argument.
const Expression* wide_result(const Expression& call);

/// What a statement assigns to, or null.
inline const Expression* target_of(const Statement& statement) {
  return statement.kind == Statement::Kind::Call ? wide_result(*statement.value) : statement.target;
}

/// Tells what depends on or changes more than the bytes of a model's state. Anything does unless it
/// is known not to: $display, $time, $random, DPI, strings, queues and coverage all do.
class Effects {
 public:
  explicit Effects(std::span<const SourceFile> files);

  /// Not counting its operands.
  [[nodiscard]] bool has_own(const Expression& expression) const;
  /// Counting those that are evaluated whenever it is.
  [[nodiscard]] bool always_has(const Expression& expression) const;
  [[nodiscard]] bool may_have(const Expression& expression) const;
  /// For a statement that is a call, this allows it a wide result.
  [[nodiscard]] bool always_has(const Statement& statement) const;

 private:
  /// The design's functions that mark their own effects, or have none.
  std::unordered_set<std::string_view> known_;
};

/// Whether that operand is evaluated only if the first has a certain value.
inline bool is_conditional(const Expression& expression, std::size_t operand) {
  return operand != 0 &&
         (expression.kind == Expression::Kind::Choice || is_one_of(expression.word, {"&&", "||"}));
}

}  // namespace caper::tool::build::skipping
