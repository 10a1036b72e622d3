#include "tools/lib/build/skipping/clock_uses.hpp"

namespace caper::tool::build::skipping {

const Function* input_logic_apart_from(const Arguments& clocks, std::span<const SourceFile> files,
                                       const Effects& effects) {
  std::unordered_map<std::string_view, const Function*> unvisited;
  for (const SourceFile& file : files) {
    for (const Function& function : file.functions) unvisited.emplace(function.name, &function);
  }
  std::vector<const Function*> reached;
  const auto visit = [&](std::string_view name) {
    if (const auto entry = unvisited.extract(name)) reached.push_back(entry.mapped());
  };
  const auto needs_each_edge = [&](const Expression& part) {
    if (part.kind == Expression::Kind::Call) visit(part.word);
    return effects.has_own(part) ||
           (part.variable != nullptr && std::ranges::count(clocks, part.variable->name) != 0);
  };
  const auto may_be_left_out = [&](const Statement& statement) {
    if (statement.kind == Statement::Kind::Unknown) return false;
    // The message of an assertion has been printed already.
    const std::string_view callee =
        statement.kind == Statement::Kind::Call ? statement.value->word : "";
    if (callee.starts_with("VL_WRITEF") || callee.starts_with("VL_STOP")) return true;
    return !statement.has([&](const Expression& part) {
      return (&part != statement.value || !is_arithmetic(callee)) && needs_each_edge(part);
    });
  };
  visit("Vafu___024root___eval_ico");
  // It grows meanwhile.
  for (std::size_t next = 0; next < reached.size();) {
    const Function& function = *reached[next++];
    if (!function.is_understood || !std::ranges::all_of(function.statements, may_be_left_out))
      return nullptr;
  }
  return reached.empty() ? nullptr : reached[0];
}

}  // namespace caper::tool::build::skipping
