#include "tools/lib/build/verilog/top_module.hpp"

#include <fmt/format.h>

#include <map>

#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/binder.hpp"
#include "tools/lib/build/axi/signal_names.hpp"
#include "tools/lib/build/verilator/ports.hpp"
#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build {
namespace {

using Modules = std::vector<const ModuleOutline*>;

/// The modules that `roots` instantiate, at any depth.
Names contained_in(const Modules& roots, const Outline& outline) {
  std::map<std::string_view, const ModuleOutline*> by_name;
  for (const ModuleOutline& module : outline.modules) by_name.emplace(module.name, &module);
  Names contained;
  for (Modules open = roots; !open.empty();) {
    const ModuleOutline* module = open.back();
    open.pop_back();
    for (const std::string& name : module->instantiates) {
      const auto inner = by_name.find(name);
      if (inner != by_name.end() && contained.insert(name).second) open.push_back(inner->second);
    }
  }
  return contained;
}

Modules with_psl_ports(const Outline& outline) {
  long most = 1;
  for (const ModuleOutline& module : outline.modules)
    most = std::max(most, count_psl_ports(module.header));
  Modules found;
  // A wrapper such as a card's top level shares a clock with the AFU, but few of its ports.
  for (const ModuleOutline& module : outline.modules) {
    if (2 * count_psl_ports(module.header) > most) found.push_back(&module);
  }
  return found;
}

/// The structs and SystemVerilog interfaces that hold an AXI interface, or a channel of one.
Names axi_types(std::string_view source) {
  const VerilogText text(source);
  Names types;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_interface = text[at] == "interface" && text[at - 1] != "virtual" &&
                              !is_one_of(text[at - 1], {"(", ","});
    if (!is_interface && text[at] != "typedef") continue;
    const std::size_t end = text.find(at, {is_interface ? "endinterface" : ";"});
    const std::string name(text[is_interface ? at + 1 : end - 1]);
    Words members;
    for (std::size_t word = at; word < end; ++word) {
      if (types.contains(text[word]) || is_one_of(text[word], {"ar", "aw"})) types.insert(name);
      if (is_identifier(text[word])) members.push_back(name + "." + std::string(text[word]));
    }
    if (names_an_interface(members)) types.insert(name);
  }
  return types;
}

Modules with_handshakes(const Outline& outline) {
  Modules found;
  for (const ModuleOutline& module : outline.modules) {
    const auto has = [&](std::string_view word) {
      return std::ranges::any_of(
          module.header, [&](const auto& name) { return has_word(words_of(name), {word}); });
    };
    if (!module.is_interface && has("valid") && has("ready")) found.push_back(&module);
  }
  return found;
}

Modules with_axi_ports(const Outline& outline, std::string_view source) {
  const Names types = axi_types(source);
  Modules found;
  for (const ModuleOutline& module : outline.modules) {
    if (module.is_interface) continue;
    if (std::ranges::any_of(module.header,
                            [&](const auto& word) { return types.contains(word); }) ||
        names_an_interface({module.header.begin(), module.header.end()}))
      found.push_back(&module);
  }
  if (found.empty()) found = with_handshakes(outline);
  // A bench for cocotb has ports.
  const auto is_bench = [](const ModuleOutline* module) {
    return has_word(words_of(module->name), {"tb", "testbench"});
  };
  if (!std::ranges::all_of(found, is_bench)) std::erase_if(found, is_bench);
  return found;
}

const ModuleOutline& outermost(Modules candidates, const Outline& outline) {
  if (candidates.empty()) {
    refuse(
        "no module has the PSL's ports (ha_pclock, ah_cvalid and the rest) or AXI's (such as "
        "arvalid, awvalid or tvalid); if one has them under other names, choose it with --top");
  }
  const Names contained = contained_in(candidates, outline);
  const ModuleOutline* first = candidates.front();
  std::erase_if(candidates, [&](const auto* module) { return contained.contains(module->name); });
  // The largest first, since a long list is cut.
  std::set<std::pair<long, std::string>> tops;
  for (const ModuleOutline* module : candidates)
    tops.emplace(-std::ssize(contained_in({module}, outline)), module->name);
  if (tops.size() <= 1) return candidates.empty() ? *first : *candidates.front();
  Words names;
  for (const auto& [size, name] : tops) names.push_back(name);
  refuse("more than one module could be the AFU ({}); choose with `caper build --top`",
         list_of(names));
}

const ModuleOutline& choose(const Outline& outline, std::string_view source,
                            const std::string& wanted) {
  if (outline.modules.empty()) refuse("the files hold no module");
  if (wanted.empty()) {
    const Modules capi = with_psl_ports(outline);
    return outermost(capi.empty() ? with_axi_ports(outline, source) : capi, outline);
  }
  const auto found = std::ranges::find(outline.modules, wanted, &ModuleOutline::name);
  if (found == outline.modules.end()) refuse("the files hold no module named '{}'", wanted);
  return *found;
}

}  // namespace

TopModule find_top(std::string_view source, const std::string& wanted) {
  Outline outline;
  add_outline(outline, source);
  const ModuleOutline& module = choose(outline, source, wanted);
  TopModule top{module.name, count_psl_ports(module.header) > 0, {}};
  const Names used = contained_in({&module}, outline);
  for (const ModuleOutline& other : outline.modules) {
    if (other.name != top.name && !used.contains(other.name)) top.unused.insert(other.name);
  }
  return top;
}

}  // namespace caper::tool::build
