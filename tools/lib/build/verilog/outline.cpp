#include "tools/lib/build/verilog/outline.hpp"

#include <utility>

#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build {
namespace {

class Scanner {
 public:
  Scanner(Outline& outline, std::string_view text) : outline_(outline), tokens_(text) {}

  void scan() {
    for (std::string_view token = tokens_.next(); !token.empty(); token = tokens_.next()) {
      if (token[0] == '`') {
        directive(token.substr(1));
      } else {
        word(token);
        before_last_ = last_;
        last_ = token;
      }
    }
  }

 private:
  void directive(std::string_view name) {
    if (name == "line") {
      tokens_.skip_line();
    } else if (name == "define") {
      outline_.macros.emplace(tokens_.next());
    } else if (name == "ifdef" || name == "ifndef" || name == "elsif") {
      outline_.macros_tested.emplace(tokens_.next());
    } else if (name == "include") {
      const std::string_view file = tokens_.next();
      if (file.size() > 2 && file[0] == '"') {
        outline_.includes.emplace_back(file.substr(1, file.size() - 2));
      }
    } else {
      outline_.macros_used.emplace(name);
    }
  }

  std::string_view declared_name() {
    const std::string_view name = tokens_.next();
    return name == "automatic" || name == "static" ? tokens_.next() : name;
  }

  void word(std::string_view token) {
    if (token == "::" && is_identifier(last_)) outline_.packages_used.emplace(last_);
    if (token == "package") outline_.packages.emplace(declared_name());
    if (!in_module_) {
      if (token == "module" || token == "macromodule" || token == "primitive" ||
          (token == "interface" && last_ != "virtual")) {
        outline_.modules.push_back({std::string(declared_name()), {}, {}, token == "interface"});
        in_module_ = in_header_ = true;
        in_import_ = false;
      }
    } else if (token == "endmodule" || token == "endinterface" || token == "endprimitive") {
      in_module_ = false;
    } else if (in_header_) {
      header_word(token);
    } else if (token == "#" && is_identifier(last_)) {
      outline_.modules.back().instantiates.emplace(last_);
    } else if ((token == "(" || token == "[") && is_identifier(last_) &&
               is_identifier(before_last_)) {
      outline_.modules.back().instantiates.emplace(before_last_);
    }
  }

  void header_word(std::string_view token) {
    if (token == "import") in_import_ = true;
    if (token == ";") in_header_ = std::exchange(in_import_, false);
    if (is_identifier(token)) outline_.modules.back().header.emplace(token);
  }

  Outline& outline_;
  VerilogLexer tokens_;
  std::string_view last_;
  std::string_view before_last_;
  bool in_module_ = false;
  bool in_header_ = false;
  bool in_import_ = false;
};

}  // namespace

void add_outline(Outline& outline, std::string_view text) { Scanner(outline, text).scan(); }

}  // namespace caper::tool::build
