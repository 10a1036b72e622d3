#include "tools/lib/build/skipping/memories.hpp"

#include "tools/lib/build/skipping/effects.hpp"

namespace caper::tool::build::skipping {

const Expression* memory_element(const Expression* place) {
  const bool is_word = place->kind == Expression::Kind::Index &&
                       place->operands[1]->kind == Expression::Kind::Literal &&
                       place->operands[0]->kind == Expression::Kind::Index;
  return is_word ? place->operands[0] : place;
}

void choose_memories(std::span<const SourceFile> files) {
  constexpr std::size_t kLeastBytes = 512;
  // An array with more writes than this is a set of registers, and noting them would slow each
  // cycle.
  constexpr std::size_t kMostWrites = 16;
  constexpr std::size_t kMostBytesOfRegisters = 16384;
  std::unordered_map<Variable*, std::unordered_set<std::string_view>> writes;
  for (const SourceFile& file : files) {
    for (const Expression& use : file.expressions) {
      if (use.variable != nullptr && use.variable->array_bytes >= kLeastBytes) writes[use.variable];
    }
    for (const Function& function : file.functions) {
      for (const Statement& statement : function.statements) {
        const Expression* target = target_of(statement);
        if (target != nullptr && writes.contains(target->variable))
          writes[target->variable].insert(memory_element(target)->text);
      }
    }
  }
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): each is decided alone.
  for (const auto& [array, places] : writes)
    array->is_memory = places.size() <= kMostWrites || array->array_bytes > kMostBytesOfRegisters;
}

}  // namespace caper::tool::build::skipping
