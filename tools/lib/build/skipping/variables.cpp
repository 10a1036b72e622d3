#include "tools/lib/build/skipping/variables.hpp"

#include <string>

#include "tools/lib/build/skipping/generated_tokens.hpp"

namespace caper::tool::build::skipping {
namespace {

/// The `;` that ends the declaration at `first`, or the `}` that ends its body.
std::size_t declaration_end(const TokenList& tokens, std::size_t first, std::size_t limit) {
  while (first < limit && tokens[first] != ";" && tokens[first] != "{") first = tokens.after(first);
  return tokens.partner(std::min(first, limit));
}

bool is_declaration(const TokenList& tokens, std::size_t first, std::size_t end) {
  if (end - first < 2 || !is_name(tokens[first]) || !is_name(tokens[end - 1])) return false;
  for (std::size_t at = first; at < end; ++at) {
    if (is_one_of(tokens[at], {"=", "(", "[", "{", ".", "->", "return", "static"})) return false;
  }
  return is_name(tokens[end - 2]) || is_one_of(tokens[end - 2], {">", ">>", "*", "&"});
}

}  // namespace

void Variables::read_headers(const std::vector<TokenList>& headers) {
  for (const TokenList& tokens : headers) {
    for (std::size_t at = 0; at < tokens.size(); at = tokens.after(at)) {
      if (tokens[at] == "struct" && tokens[at + 2] == "{") read_struct(tokens, at + 2);
    }
  }
  for (const TokenList& tokens : headers) read_classes(tokens);
}

void Variables::read_classes(const TokenList& tokens) {
  for (std::size_t at = 0, first = 0; at < tokens.size(); at = tokens.after(at)) {
    if (is_one_of(tokens[at], {"class", "struct"})) first = at;
    if (tokens[at] != "{" || tokens[first] != "class") continue;
    // After attributes such as alignas(VL_CACHE_LINE_BYTES).
    while (first < at && !tokens[first].starts_with("Vafu")) first = tokens.after(first);
    // Those of SystemVerilog are reached only through handles.
    if (first < at && !tokens.has("VlClass", first, at)) read_members(tokens, at, tokens[first]);
    first = at;
  }
}

void Variables::read_struct(const TokenList& tokens, std::size_t open) {
  const std::size_t close = tokens.partner(open);
  for (std::size_t at = open + 1, end = 0; at < close; at = end + 1) {
    end = declaration_end(tokens, at, close);
    if (tokens[end] == "}") continue;
    if (!is_declaration(tokens, at, end) ||
        read_type(tokens, at, end - 1).kind == Variable::Kind::Opaque)
      return;
  }
  plain_structs_.insert(tokens[open - 1]);
}

void Variables::read_members(const TokenList& tokens, std::size_t open, std::string_view module) {
  const std::size_t close = tokens.partner(open);
  for (std::size_t at = open + 1, end = 0; at < close; at = end + 1) {
    while (tokens[at + 1] == ":") at += 2;
    end = declaration_end(tokens, at, close);
    // A large class has its members in groups.
    if (tokens[at] == "struct" && tokens[at + 1] == "{") read_members(tokens, at + 1, module);
    if (tokens[end] == ";") read_member(tokens, at, end, module);
  }
}

void Variables::read_member(const TokenList& tokens, std::size_t first, std::size_t end,
                            std::string_view module) {
  const std::string_view type = tokens[first];
  // The model's own class has a reference to each port.
  if (module == "Vafu") {
    for (std::size_t at = first; at < end; ++at) {
      if (tokens[at] == "&") ports_.insert(tokens[at + 1]);
    }
  } else if (type.starts_with("VL_IN") || type.starts_with("VL_OUT")) {
    // VL_IN8(name,0,0), or with an array's size after the name.
    const Variable port{
        .name = tokens[first + 2],
        .kind = tokens[first + 3] == "," ? Variable::Kind::Numbers : Variable::Kind::Bytes,
        .is_one_bit = tokens[first + 4] == tokens[first + 6],
        .is_one_byte = type.ends_with('8')};
    members_[module].push_back({&add(port), false});
  } else if (type == "static" && tokens[first + 1].starts_with("const")) {
    while (first < end && tokens[first] != "=") ++first;
    add({.name = tokens[first - 1], .kind = Variable::Kind::Bytes});
  } else if (is_declaration(tokens, first, end)) {
    const std::string_view name = tokens[end - 1];
    const bool is_instance = module == "Vafu__Syms" && end - first == 2;
    if (type.starts_with("Vafu") && (is_instance || tokens[first + 1] == "*")) {
      scopes_.insert(name);
      if (is_instance) instances_.push_back({type, name});
      return;
    }
    const Variable member = read_type(tokens, first, end - 1);
    members_[module].push_back({&add(member), member.array_bytes != 0});
  }
}

bool Variables::read_local(const TokenList& tokens, std::size_t first, std::size_t end) {
  if (!is_declaration(tokens, first, end)) return false;
  Variable local = read_type(tokens, first, end - 1);
  local.array_bytes = 0;
  // It is gone when its function returns.
  if (end - first == 4 && tokens[first + 2] == "string") local.kind = Variable::Kind::Bytes;
  add(local);
  return true;
}

// A reference may be to anything, so no parameter is tracked.
void Variables::read_parameter(const TokenList& tokens, std::size_t first, std::size_t end) {
  const bool is_reference = tokens[end - 2] == "&";
  const Variable::Kind kind =
      read_type(tokens, first + (tokens[first] == "const"), end - 1 - is_reference).kind;
  add({.name = tokens[end - 1], .kind = std::max(kind, Variable::Kind::Bytes)});
}

Variable Variables::read_type(const TokenList& tokens, std::size_t first, std::size_t end) const {
  Variable variable{.name = tokens[end]};
  std::size_t bytes = 1;
  for (std::size_t at = first; at < end; ++at) {
    const std::string_view word = tokens[at];
    if (is_one_of(word, {"CData", "SData", "IData", "QData", "VlWide"})) {
      bytes *= word == "CData" ? 1 : (word == "SData" ? 2 : (word == "QData" ? 8 : 4));
    } else if (word == "VlTriggerVec") {
      variable.is_trigger = true;
      variable.kind = std::max(variable.kind, Variable::Kind::Bytes);
    } else if (is_one_of(word, {"double", "bool"}) || plain_structs_.contains(word)) {
      variable.kind = std::max(variable.kind, Variable::Kind::Bytes);
    } else if (word[0] >= '0' && word[0] <= '9') {
      bytes *= std::stoull(std::string(word));
    } else if (!is_one_of(word, {"VlUnpacked", "<", ">", ">>", ","})) {
      variable.kind = Variable::Kind::Opaque;
    }
  }
  // These only say which blocks run.
  if (variable.name.starts_with("__V") && variable.name.ends_with("Triggered"))
    variable.kind = std::max(variable.kind, Variable::Kind::Bytes);
  variable.is_one_bit =
      spanning(tokens[first], tokens[end]).find("CData/*0:0*/") != std::string::npos;
  variable.is_one_byte = tokens.has("CData", first, end);
  if (tokens[first] == "VlUnpacked") variable.array_bytes = bytes;
  return variable;
}

Variable& Variables::add(const Variable& variable) {
  Variable& known = variables_.try_emplace(variable.name, variable).first->second;
  known.kind = std::max(known.kind, variable.kind);
  known.is_one_bit = known.is_one_bit && variable.is_one_bit;
  known.is_one_byte = known.is_one_byte && variable.is_one_byte;
  known.is_trigger = known.is_trigger && variable.is_trigger;
  known.array_bytes = std::max(known.array_bytes, variable.array_bytes);
  return known;
}

Variable* Variables::find(std::string_view name) {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : &found->second;
}

}  // namespace caper::tool::build::skipping
