// The functions that Verilator writes for a design's cycles. Its C++ is a small, regular subset,
// and whatever is not understood here counts as having an effect that forbids skipping.
#pragma once

#include <deque>
#include <string>

#include "tools/lib/build/skipping/variables.hpp"

namespace caper::tool::build::skipping {

struct Expression {
  enum class Kind : std::uint8_t {
    Literal,
    Scope,     ///< A module's instance.
    Variable,  ///< Or a field of one. It has an operand only in that case.
    Index,
    Cast,
    Unary,
    Binary,
    Choice,
    Call,    ///< Of a function by its name.
    Method,  ///< Its first operand is the object.
    Unknown
  };

  Kind kind = Kind::Unknown;
  std::string_view text{};
  std::string_view word{};       ///< The operator, the type or the name.
  Variable* variable = nullptr;  ///< That it is, or is part of.
  std::vector<Expression*> operands{};

  [[nodiscard]] bool is_comparison() const {
    return kind == Kind::Binary && is_one_of(word, {"==", "!=", "<", "<=", ">", ">=", "&&", "||"});
  }
};

/// Whether it or any expression in it passes the test.
template <typename Test>
bool any_part(const Expression& expression, const Test& test) {
  return test(expression) ||
         std::ranges::any_of(expression.operands,
                             [&](const Expression* operand) { return any_part(*operand, test); });
}

struct Statement {
  enum class Kind : std::uint8_t { Assignment, Call, Condition, Unknown };

  Kind kind;
  std::string_view text;  ///< Without `;`. A Condition may also be a value that is returned.
  Expression* value = nullptr;
  Expression* target = nullptr;
  unsigned depth = 0;  ///< How many blocks of its function it is in.

  template <typename Test>
  [[nodiscard]] bool has(const Test& test) const {
    return (value != nullptr && any_part(*value, test)) ||
           (target != nullptr && any_part(*target, test));
  }
};

struct Function {
  std::string_view name;
  std::string_view head;
  std::string_view body;      ///< With its braces.
  std::string arguments{};    ///< That pass its parameters on.
  bool has_self = false;      ///< It belongs to a module, and so can reach the SteadyState.
  bool is_understood = true;  ///< Otherwise it has no statements.
  std::vector<Statement> statements{};

  [[nodiscard]] std::string_view opening() const { return body.substr(0, 1); }
};

struct SourceFile {
  std::string_view code;
  std::vector<Function> functions{};
  /// Its directives and prototypes, with one for each of `functions`.
  std::string declarations{};
  std::deque<Expression> expressions{};
};

/// Adds the local variables to `variables`. The code must outlive both.
void read_functions(SourceFile& file, Variables& variables);

}  // namespace caper::tool::build::skipping
