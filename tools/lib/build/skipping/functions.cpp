#include "tools/lib/build/skipping/functions.hpp"

#include "tools/lib/build/skipping/expression_parser.hpp"
#include "tools/lib/build/skipping/generated_tokens.hpp"

namespace caper::tool::build::skipping {
namespace {

/// Finds a body's statements in the order of the text. How they nest doesn't matter, as code is
/// only ever put in front of them.
class BodyReader {
 public:
  BodyReader(const TokenList& tokens, Variables& variables, SourceFile& file, Function& function)
      : tokens_(tokens), variables_(variables), file_(file), function_(function) {}

  void read(std::size_t open) {
    const std::size_t close = tokens_.partner(open);
    for (std::size_t at = open; at < close; ++at) {
      if (tokens_[at][0] == '#' || is_one_of(tokens_[at], {"switch", "try", "static"}))
        function_.is_understood = false;
    }
    for (std::size_t at = open + 1; at < close && function_.is_understood;)
      at = read_next(at, close);
    if (!function_.is_understood) function_.statements.clear();
  }

 private:
  /// Returns the token after it.
  std::size_t read_next(std::size_t at, std::size_t close) {
    const std::string_view word = tokens_[at];
    depth_ += (word == "{") - (word == "}");
    if (is_one_of(word, {"{", "}", ";"})) return at + 1;
    if (is_one_of(word, {"else", "do"})) return require_block(at + 1, word == "else" ? "if" : "{");
    if (tokens_[at + 1] == ":") return at + 2;
    if (is_one_of(word, {"if", "while", "for"})) {
      const std::size_t end = tokens_.partner(at + 1);
      // Verilator's own loops only fill arrays.
      if (word == "for") function_.is_understood = tokens_[at + 3].starts_with("__Vi");
      if (word != "for" && tokens_[at + 2] != "false") add(Statement::Kind::Condition, at + 2, end);
      return require_block(end + 1, word == "while" ? ";" : "{");
    }
    std::size_t end = at;
    // Braces may be those of std::string{"text"}, but not the body of something unknown.
    while (end < close && !is_one_of(tokens_[end], {";", "}"}) &&
           (tokens_[end] != "{" || tokens_[end - 1] != ")")) {
      end = tokens_.after(end);
    }
    function_.is_understood = tokens_[end] == ";";
    read_simple(at, end);
    return end + 1;
  }

  std::size_t require_block(std::size_t at, std::string_view other) {
    if (tokens_[at] != "{" && tokens_[at] != other) function_.is_understood = false;
    return at;
  }

  void read_simple(std::size_t first, std::size_t end) {
    const std::string_view word = tokens_[first];
    const bool is_preamble = is_one_of(word, {"VL_DEBUG_IF", "Vafu__Syms"}) ||
                             (word == "auto" && tokens_[first + 2] == "vlSelfRef") ||
                             (word == "const" && tokens_[first + 2] == "__VscopeHash") ||
                             (tokens_[first + 1] == "void" && end == first + 4);
    // A queue of delayed writes is empty unless this cycle has filled it, which is an effect.
    const bool commits =
        tokens_[first + 2].starts_with("__VdlyCommitQueue") && tokens_[first + 4] == "commit";
    if (is_preamble || commits || is_one_of(word, {"goto", "break", "continue"})) return;
    if (word == "return") {
      if (end != first + 1) add(Statement::Kind::Condition, first + 1, end);
    } else if (!variables_.read_local(tokens_, first, end)) {
      std::size_t sign = first;
      while (sign < end && tokens_[sign] != "=") sign = tokens_.after(sign);
      if (sign >= end) return add(Statement::Kind::Call, first, end);
      add(Statement::Kind::Assignment, sign + 1, end);
      Statement& statement = function_.statements.back();
      statement.text = spanning(word, statement.text);
      statement.target = parse(first, sign);
      if (statement.target == nullptr || statement.value == nullptr)
        statement = {Statement::Kind::Unknown, statement.text};
    }
  }

  void add(Statement::Kind kind, std::size_t first, std::size_t end) {
    Statement statement{kind, spanning(tokens_[first], tokens_[end - 1]), parse(first, end)};
    if (statement.value == nullptr && kind == Statement::Kind::Condition)
      statement.value = &file_.expressions.emplace_back(Expression{.text = statement.text});
    if (statement.value == nullptr) statement.kind = Statement::Kind::Unknown;
    statement.depth = depth_;
    function_.statements.push_back(statement);
  }

  Expression* parse(std::size_t first, std::size_t end) {
    return parse_expression(tokens_, first, end, variables_, file_.expressions);
  }

  const TokenList& tokens_;
  Variables& variables_;
  SourceFile& file_;
  Function& function_;
  unsigned depth_ = 0;
};

void read_parameters(const TokenList& tokens, std::size_t open, Function& function,
                     Variables& variables) {
  const std::size_t close = tokens.partner(open);
  int templates = 0;
  for (std::size_t at = open + 1, first = at; at <= close && close != open + 1; ++at) {
    templates += (tokens[at] == "<") - (tokens[at] == ">") - 2 * (tokens[at] == ">>");
    if (at != close && (tokens[at] != "," || templates != 0)) continue;
    const std::string_view name = tokens[at - 1];
    function.arguments.append(function.arguments.empty() ? "" : ", ").append(name);
    function.has_self = function.has_self || name == "vlSelf";
    if (!is_self(name)) variables.read_parameter(tokens, first, at);
    first = at + 1;
  }
}

}  // namespace

void read_functions(SourceFile& file, Variables& variables) {
  const TokenList tokens = read_tokens(file.code);
  for (std::size_t at = 0, first = 0; at < tokens.size(); at = tokens.after(at)) {
    const std::string_view word = tokens[at];
    if (word[0] == '#' || word == ";") {
      if (word[0] == '#' || tokens[at - 1] == ")" || tokens[first] == "extern")
        file.declarations.append(spanning(tokens[first], word)).append("\n");
      first = at + 1;
    }
    if (word != "{") continue;
    const std::size_t open = tokens.partner(at - 1);
    // A package's function is a method, if it is not inlined.
    const bool is_method = tokens.has("::", first, open);
    if (tokens[at - 1] == ")" &&
        tokens[open - 1].starts_with(is_method ? "__VnoInFunc_" : "Vafu") &&
        !tokens.has("VL_ATTR_COLD", first, open)) {
      Function& function = file.functions.emplace_back(
          Function{tokens[open - 1], spanning(tokens[first], tokens[at - 1]),
                   spanning(word, tokens[tokens.partner(at)])});
      read_parameters(tokens, open, function, variables);
      BodyReader(tokens, variables, file, function).read(at);
      if (!is_method) file.declarations.append(function.head).append(";\n");
    }
    first = tokens.after(at);
  }
}

}  // namespace caper::tool::build::skipping
