#include "tools/lib/build/skipping/symbolic_copies.hpp"

#include "tools/lib/build/skipping/marks.hpp"
#include "tools/lib/build/skipping/tracking_code.hpp"

namespace caper::tool::build::skipping {
namespace {

constexpr const char* kSuffix = "_symbolic";

std::string head_of_copy(const Function& function) {
  Insertions suffix;
  suffix.after(function.name, kSuffix);
  return suffix.apply(function.head);
}

template <typename Use>
void for_each_call(const Statement& statement, const Use& use) {
  std::ignore = statement.has([&](const Expression& part) {
    if (part.kind == Expression::Kind::Call && part.word.starts_with("Vafu")) use(part.word);
    return false;
  });
}

}  // namespace

SymbolicCopies::SymbolicCopies(std::span<const SourceFile> files, const Effects& effects)
    : effects_(effects) {
  std::vector<const Function*> needed;
  for (const SourceFile& file : files) {
    for (const Function& function : file.functions) {
      if (!function.has_self) continue;
      bool is_needed = false;
      for (const Statement& statement : function.statements) {
        for_each_call(statement,
                      [&](std::string_view callee) { callers_[callee].push_back(&function); });
        is_needed = is_needed || statement.has(is_tracked);
      }
      if (is_needed) needed.push_back(&function);
    }
  }
  while (!needed.empty()) {
    const Function* function = needed.back();
    needed.pop_back();
    const auto callers = callers_.find(function->name);
    if (copied_.emplace(function->name, function).second && callers != callers_.end())
      needed.insert(needed.end(), callers->second.begin(), callers->second.end());
  }
}

std::string SymbolicCopies::entry_code(const Function& function) const {
  if (!copied_.contains(function.name) || callers_.contains(function.name)) return {};
  return fmt::format(" {}; if (CAPER_IS_SYMBOLIC) return {}{}({});", head_of_copy(function),
                     function.name, kSuffix, function.arguments);
}

std::string SymbolicCopies::code_for(const SourceFile& file) const {
  std::string code;
  for (const Function& function : file.functions) {
    if (copied_.contains(function.name)) code += copy_of(function);
  }
  return code.empty() ? code : file.declarations + code;
}

std::string SymbolicCopies::copy_of(const Function& function) const {
  std::string declarations;
  Insertions insertions;
  insertions.after(function.opening(), " CAPER_TRACKER;");
  for (const Statement& statement : function.statements) {
    if (const std::string code = tracking_code(statement, effects_); !code.empty())
      put_before(insertions, statement, code);
    for_each_call(statement, [&](std::string_view name) {
      const auto callee = copied_.find(name);
      if (callee == copied_.end()) return;
      declarations += head_of_copy(*callee->second) + ";\n";
      insertions.after(name, kSuffix);
    });
  }
  insertions.append(marks_for(function, effects_));
  return declarations + head_of_copy(function) + " " + insertions.apply(function.body) + "\n";
}

}  // namespace caper::tool::build::skipping
