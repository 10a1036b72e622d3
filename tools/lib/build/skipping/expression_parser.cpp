#include "tools/lib/build/skipping/expression_parser.hpp"

#include "tools/lib/build/skipping/generated_tokens.hpp"

namespace caper::tool::build::skipping {
namespace {

using Kind = Expression::Kind;

/// 0 unless it is a binary operator.
int precedence(std::string_view token) {
  constexpr std::array<std::pair<std::string_view, int>, 18> kOperators{{{"||", 1},
                                                                         {"&&", 2},
                                                                         {"|", 3},
                                                                         {"^", 4},
                                                                         {"&", 5},
                                                                         {"==", 6},
                                                                         {"!=", 6},
                                                                         {"<", 7},
                                                                         {"<=", 7},
                                                                         {">", 7},
                                                                         {">=", 7},
                                                                         {"<<", 8},
                                                                         {">>", 8},
                                                                         {"+", 9},
                                                                         {"-", 9},
                                                                         {"*", 10},
                                                                         {"/", 10},
                                                                         {"%", 10}}};
  if (token == ")") return 0;
  const auto* found =
      std::ranges::find(kOperators, token, &std::pair<std::string_view, int>::first);
  return found == kOperators.end() ? 0 : found->second;
}

class ExpressionParser {
 public:
  ExpressionParser(const TokenList& tokens, std::size_t first, std::size_t end,
                   Variables& variables, std::deque<Expression>& storage)
      : tokens_(tokens), at_(first), end_(end), variables_(variables), storage_(storage) {}

  Expression* parse() {
    Expression* whole = choice();
    return has_failed_ || at_ != end_ ? nullptr : whole;
  }

 private:
  static constexpr unsigned kMostDepth = 2000;

  [[nodiscard]] std::string_view next() const {
    return at_ < end_ && !has_failed_ ? tokens_[at_] : "";
  }

  bool accept(std::string_view token) {
    if (next() != token) return false;
    ++at_;
    return true;
  }

  void expect(std::string_view token) { has_failed_ = !accept(token); }

  /// Of the tokens from `first` to here.
  Expression* make(Kind kind, std::size_t first, std::string_view word,
                   std::vector<Expression*> operands = {}, Variable* variable = nullptr) {
    const std::string_view text = has_failed_ ? "" : spanning(tokens_[first], tokens_[at_ - 1]);
    return &storage_.emplace_back(Expression{kind, text, word, variable, std::move(operands)});
  }

  Expression* choice() {
    const std::size_t first = at_;
    const unsigned depth = depth_++;
    has_failed_ = has_failed_ || depth_ > kMostDepth;
    Expression* result = binary(1);
    if (accept("?")) {
      Expression* if_true = choice();
      expect(":");
      Expression* if_false = choice();
      result = make(Kind::Choice, first, "", {result, if_true, if_false});
    }
    depth_ = depth;
    return result;
  }

  Expression* binary(int least) {
    const std::size_t first = at_;
    Expression* left = unary();
    for (int level = 0; (level = precedence(next())) >= least;) {
      has_failed_ = ++depth_ > kMostDepth;
      const std::string_view word = tokens_[at_++];
      Expression* right = binary(level + 1);
      left = make(Kind::Binary, first, word, {left, right});
    }
    return left;
  }

  Expression* unary() {
    const std::size_t first = at_;
    const bool is_cast = next() == "(" && tokens_[at_ + 2] == ")" &&
                         is_one_of(tokens_[at_ + 1], {"CData", "SData", "IData", "QData"});
    if (!is_cast && !is_one_of(next(), {"~", "!", "-", "&"})) return postfix();
    at_ += is_cast ? 3 : 1;
    Expression* operand = unary();
    if (tokens_[first] == "&")
      return make(operand->kind == Kind::Scope ? Kind::Scope : Kind::Unknown, first, "");
    return make(is_cast ? Kind::Cast : Kind::Unary, first, tokens_[first + is_cast], {operand});
  }

  Expression* postfix() {
    const std::size_t first = at_;
    Expression* result = primary();
    for (;;) {
      if (accept("[")) {
        Expression* index = choice();
        expect("]");
        result = make(Kind::Index, first, "", {result, index}, result->variable);
      } else if (accept(".") || accept("->")) {
        result = member(first, result);
      } else {
        return result;
      }
    }
  }

  Expression* member(std::size_t first, Expression* object) {
    const std::string_view name = next();
    has_failed_ = !is_name(name);
    ++at_;
    if (next() == "(") {
      std::vector<Expression*> operands = arguments({object});
      return make(Kind::Method, first, name, std::move(operands));
    }
    if (object->word == "vlSymsp" && variables_.is_scope(name))
      return make(Kind::Scope, first, name);
    if (object->kind == Kind::Scope) return named(first, name);
    return make(Kind::Variable, first, name, {object}, object->variable);
  }

  Expression* primary() {
    const std::size_t first = at_;
    if (accept("(")) {
      Expression* inner = choice();
      expect(")");
      // Keeps its text whole where it is an operand of what follows.
      if (!has_failed_) inner->text = spanning(tokens_[first], tokens_[at_ - 1]);
      return inner;
    }
    const std::string_view word = next();
    has_failed_ = word.empty() || (!is_name(word) && word.find_first_of("0123456789\"'") != 0);
    ++at_;
    if (!is_name(word) || is_one_of(word, {"true", "false"}))
      return make(Kind::Literal, first, word);
    // An enumerator, in a query about assertions.
    if (word.starts_with("VerilatedAssert") && accept("::")) {
      ++at_;
      return make(Kind::Literal, first, word);
    }
    if (is_self(word)) return make(Kind::Scope, first, word);
    if (next() != "(") return named(first, word);
    std::vector<Expression*> operands = arguments({});
    return make(Kind::Call, first, word, std::move(operands));
  }

  Expression* named(std::size_t first, std::string_view name) {
    Variable* variable = variables_.find(name);
    // One module's instance may be named like another's variable.
    const bool is_variable =
        variable != nullptr && (next() != "->" || variable->kind == Variable::Kind::Opaque);
    if (name == "_vm_contextp__" || (variables_.is_scope(name) && !is_variable))
      return make(Kind::Scope, first, name);
    // Verilator's constants, and the indices with which it fills arrays.
    if (name.starts_with("Vafu__ConstPool__") || name == "__VscopeHash" ||
        (name.starts_with("__Vi") && name.find_first_not_of("0123456789", 4) == name.npos)) {
      return make(Kind::Literal, first, name);
    }
    return make(variable != nullptr ? Kind::Variable : Kind::Unknown, first, name, {}, variable);
  }

  std::vector<Expression*> arguments(std::vector<Expression*> operands) {
    expect("(");
    if (accept(")")) return operands;
    operands.push_back(choice());
    while (accept(",")) operands.push_back(choice());
    expect(")");
    return operands;
  }

  const TokenList& tokens_;
  std::size_t at_;
  std::size_t end_;
  Variables& variables_;
  std::deque<Expression>& storage_;
  unsigned depth_ = 0;
  bool has_failed_ = false;
};

}  // namespace

Expression* parse_expression(const TokenList& tokens, std::size_t first, std::size_t end,
                             Variables& variables, std::deque<Expression>& storage) {
  return ExpressionParser(tokens, first, end, variables, storage).parse();
}

}  // namespace caper::tool::build::skipping
