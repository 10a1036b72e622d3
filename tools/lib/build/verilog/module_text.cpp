#include "tools/lib/build/verilog/module_text.hpp"

#include "tools/lib/build/verilog/outline.hpp"

namespace caper::tool::build {
namespace {

struct ModuleSpan {
  std::size_t first;
  std::size_t end;
};

std::multimap<std::string_view, ModuleSpan> module_spans(const VerilogText& text) {
  std::multimap<std::string_view, ModuleSpan> spans;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_one_of(text[at], {"module", "package"}) || text[at - 1] == "extern") continue;
    const std::size_t first = at;
    // One that lacks its end must not take the next with it.
    while (at < text.size() && !is_one_of(text[at], {"endmodule", "endpackage"}) &&
           text[at + 1] != "module")
      ++at;
    if (text[at + 1] == ":") at += 2;
    spans.emplace(text[first + (is_one_of(text[first + 1], {"automatic", "static"}) ? 2 : 1)],
                  ModuleSpan{first, std::min(at + 1, text.size())});
  }
  return spans;
}

/// As in `fifo #(8) name [1:0] (.clock(`. Keywords never come before such a list of named ports.
bool begins_instance(const VerilogText& text, std::size_t at) {
  std::size_t next = text[at + 1] == "#" ? text.after(at + 2) : at + 1;
  if (!is_identifier(text[at]) || !is_identifier(text[next++])) return false;
  if (text[next] == "[") next = text.after(next);
  return text[next] == "(" && text[next + 1] == "." && text[at - 1] != ":" &&
         !is_one_of(text[at], {"module", "modport", "begin", "end", "else", "return", "void"});
}

}  // namespace

std::size_t module_named(const VerilogText& text, std::string_view name) {
  std::size_t at = 0;
  while (at < text.size() &&
         (text[at] != name || text[at - 2] == "virtual" ||
          !is_one_of(text[at - 1], {"module", "macromodule", "interface", "automatic", "static"})))
    ++at;
  return at;
}

std::size_t header_lists(const VerilogText& text, std::string_view module) {
  std::size_t at = module_named(text, module) + 1;
  while (text[at] == "import") at = text.find(at, {";"}) + 1;
  return at;
}

std::vector<HeaderParameter> header_parameters(const VerilogText& text, std::string_view module) {
  const std::size_t hash = header_lists(text, module);
  std::vector<HeaderParameter> parameters;
  bool is_local = false;
  bool is_type = false;
  for (std::size_t at = hash + 2; text[hash] == "#" && at < text.partner(hash + 1);
       at = text.find(at, {","}) + 1) {
    const std::size_t name = text.find(at, {"=", ","}) - 1;
    if (is_one_of(text[at], {"parameter", "localparam"})) is_local = text[at] == "localparam";
    // A bare name is like the one before it.
    if (name != at) is_type = text[name - 1] == "type";
    if (!is_local) parameters.push_back({name, text.find(at, {","}), is_type});
  }
  return parameters;
}

std::string without_unused_modules(std::string_view source, const std::string& top) {
  VerilogText text(source);
  auto unused = module_spans(text);
  std::vector<bool> in_module(text.size());
  for (const auto& [name, span] : unused) {
    for (std::size_t at = span.first; at < span.end; ++at) in_module[at] = true;
  }
  // Any mention counts, such as that of a `bind` outside all modules.
  std::vector<std::string_view> mentioned{top};
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!in_module[at]) mentioned.push_back(text[at]);
  }
  while (!mentioned.empty()) {
    const auto [first, end] = unused.equal_range(mentioned.back());
    mentioned.pop_back();
    for (auto used = first; used != end; ++used) {
      for (std::size_t at = used->second.first; at < used->second.end; ++at)
        mentioned.push_back(text[at]);
    }
    unused.erase(first, end);
  }
  std::string kept;
  const char* copied = source.data();
  std::map<std::size_t, std::size_t> in_order;
  for (const auto& [name, span] : unused) in_order[span.first] = span.end;
  for (const auto& [first, end] : in_order) {
    kept.append(copied, text[first].begin());
    copied = text[end - 1].data() + text[end - 1].size();
    for (std::string_view rest(text[first].begin(), copied); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      if (line.starts_with('`')) kept += line;
      if (line.size() < rest.size()) kept += '\n';
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
  }
  return kept.append(copied, source.data() + source.size());
}

std::map<std::string, std::string> missing_modules(std::string_view source) {
  Outline outline;
  add_outline(outline, source);
  const VerilogText text(source);
  std::map<std::string, std::string> missing;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (begins_instance(text, at)) missing.emplace(text[at], text.location(at));
  }
  for (const ModuleOutline& module : outline.modules) missing.erase(module.name);
  return missing;
}

}  // namespace caper::tool::build
