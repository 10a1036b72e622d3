#include "tools/lib/build/skipping/instrument.hpp"

#include <fmt/format.h>

#include <set>

#include "tools/lib/build/skipping/clock_uses.hpp"
#include "tools/lib/build/skipping/counters.hpp"
#include "tools/lib/build/skipping/generated_tokens.hpp"
#include "tools/lib/build/skipping/marks.hpp"
#include "tools/lib/build/skipping/memories.hpp"
#include "tools/lib/build/skipping/symbolic_copies.hpp"
#include "tools/lib/build/skipping/tracking_code.hpp"

namespace caper::tool::build {
namespace skipping {
namespace {

/// The adapters read all outputs while they wait, but for the data of a register.
std::unordered_set<std::string_view> fixed_ports(const Variables& variables,
                                                 const std::optional<Binding>& binding) {
  std::unordered_set<std::string_view> ports = variables.ports();
  if (!binding)
    std::erase_if(ports, [](auto name) { return is_one_of(name, {"ah_mmdata", "ah_mmdatapar"}); });
  for (const BoundPort& port : binding ? std::span(binding->ports) : std::span<const BoundPort>()) {
    for (const auto& [signal, pin] : port.signals) {
      if (is_one_of(signal, {"rdata", "prdata"}) && !pin.is_input && pin.member == pin.name)
        ports.erase(pin.member);
    }
  }
  return ports;
}

std::string state_description(Variables& variables, bool is_known) {
  std::string text = R"(#include "Vafu__Syms.h"
void caper::rtl::describe_state(VerilatedSyms& model, SteadyState& state) {
  auto& all = static_cast<Vafu__Syms&>(model);
)";
  if (!is_known) return text + "}\n";
  for (const auto& [module, instance] : variables.instances()) {
    for (const auto& [variable, is_array] : variables.members_of(module)) {
      const std::string member = fmt::format("all.{}.{}", instance, variable->name);
      if (variable->is_memory && is_array)
        text += fmt::format("  state.add_memory(&{0}, sizeof {0});\n", member);
      if (variable->is_tracked)
        text += fmt::format("  state.add_variable({}, {});\n", member, name_hash(*variable));
    }
  }
  return text + "  state.set_state(&all, sizeof all);\n}\n";
}

/// The file with its marks.
std::string marked_code(const SourceFile& file, const Effects& effects,
                        const SymbolicCopies& copies, const Function* input_logic) {
  Insertions insertions;
  for (const Function& function : file.functions) {
    if (!function.has_self) continue;
    if (&function == input_logic) {
      insertions.after(function.opening(),
                       fmt::format(" if (CAPER_CONTEXT.only_clocks_change) return{};",
                                   function.head.starts_with("bool") ? " false" : ""));
    }
    insertions.after(function.opening(), copies.entry_code(function));
    insertions.append(marks_for(function, effects));
  }
  return insertions.apply(file.code);
}

}  // namespace
}  // namespace skipping

Arguments instrument_for_skipping(const fs::path& directory, const Arguments& files,
                                  const std::optional<Binding>& binding, bool has_own_code) {
  using namespace skipping;
  std::deque<std::string> texts;
  Variables variables;
  std::set<fs::path> headers;
  for (const fs::path& file : fs::directory_iterator(directory)) {
    if (file.extension() == ".h" && file.filename().string().starts_with("Vafu"))
      headers.insert(file);
  }
  std::vector<TokenList> header_tokens;
  header_tokens.reserve(headers.size());
  for (const fs::path& header : headers)
    header_tokens.push_back(read_tokens(texts.emplace_back(read_file(header))));
  variables.read_headers(header_tokens);

  Arguments names = files;
  std::erase_if(names, [](const std::string& name) {
    return name == "Vafu" || name.starts_with("Vafu__Trace") || name.starts_with("Vafu__Dpi");
  });
  std::vector<SourceFile> sources(names.size());
  bool is_known = false;
  for (std::size_t i = 0; i < names.size(); ++i) {
    sources[i].code = texts.emplace_back(read_file(directory / (names[i] + ".cpp")));
    read_functions(sources[i], variables);
    // Under a Verilator whose code starts elsewhere, no effect would be marked.
    is_known = is_known || std::ranges::count(sources[i].functions, "Vafu___024root___eval_nba",
                                              &Function::name) != 0;
  }
  choose_memories(sources);
  if (!has_own_code) choose_counters(sources, fixed_ports(variables, binding));
  const Effects effects(sources);
  const SymbolicCopies copies(sources, effects);
  const Function* input_logic = input_logic_apart_from(clock_ports(binding), sources, effects);

  Arguments added{"caper_state"};
  write_file(directory / "caper_state.cpp", state_description(variables, is_known));
  for (std::size_t i = 0; i < names.size(); ++i) {
    write_file(directory / (names[i] + ".cpp"),
               marked_code(sources[i], effects, copies, input_logic));
    const std::string code = copies.code_for(sources[i]);
    if (code.empty()) continue;
    added.push_back(names[i] + "__Symbolic");
    write_file(directory / (added.back() + ".cpp"), code);
  }
  return added;
}

fs::path skipping_library() { return kit_directory() / "libcaper_skipping.a"; }

}  // namespace caper::tool::build
