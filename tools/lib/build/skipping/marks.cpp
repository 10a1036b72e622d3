#include "tools/lib/build/skipping/marks.hpp"

#include "tools/lib/build/skipping/memories.hpp"

namespace caper::tool::build::skipping {
namespace {

constexpr const char* kEffect = "CAPER_EFFECT";

/// An effect in one arm of a choice counts only when that arm is taken.
void mark_operands(const Expression& expression, const Effects& effects, Insertions& marks) {
  for (std::size_t i = 0; i < expression.operands.size(); ++i) {
    const Expression& operand = *expression.operands[i];
    if (is_conditional(expression, i) && effects.always_has(operand)) {
      marks.wrap(operand.text, kEffect);
    } else {
      mark_operands(operand, effects, marks);
    }
  }
}

/// The elements of memories that it may write.
std::vector<const Expression*> written_elements(const Statement& statement) {
  std::vector<const Expression*> places{target_of(statement)};
  if (statement.kind == Statement::Kind::Call && places[0] == nullptr)
    places.assign(statement.value->operands.begin(), statement.value->operands.end());
  std::erase_if(places, [](const Expression* place) {
    return place == nullptr || place->variable == nullptr || !place->variable->is_memory;
  });
  for (const Expression*& place : places) place = memory_element(place);
  return places;
}

/// Whether both write words of one element, with nothing in between.
bool continues(const Statement& first, const Statement& second) {
  if (first.target == nullptr || second.target == nullptr) return false;
  const Expression& element = *memory_element(second.target);
  const auto reads_itself = [&](const Expression& part) {
    return part.kind == Expression::Kind::Index &&
           any_part(*part.operands[1],
                    [&](const Expression& read) { return read.variable == element.variable; });
  };
  const std::string_view gap(first.text.end(), second.text.begin());
  return memory_element(first.target)->text == element.text && !any_part(element, reads_itself) &&
         gap.find_first_not_of("; \n") == std::string_view::npos;
}

}  // namespace

Insertions marks_for(const Function& function, const Effects& effects) {
  Insertions marks;
  if (!function.is_understood) marks.after(function.opening(), std::string(" ") + kEffect + ";");
  const Statement* previous = nullptr;
  for (const Statement& statement : function.statements) {
    const Statement* last = std::exchange(previous, &statement);
    if (effects.always_has(statement)) {
      put_before(marks, statement, kEffect);
      continue;
    }
    for (const Expression* element : written_elements(statement)) {
      if (effects.may_have(*element)) {
        put_before(marks, statement, kEffect);
      } else if (last == nullptr || !continues(*last, statement)) {
        put_before(marks, statement, fmt::format("CAPER_WRITE({})", element->text));
      }
    }
    mark_operands(*statement.value, effects, marks);
    if (statement.target != nullptr) mark_operands(*statement.target, effects, marks);
  }
  return marks;
}

}  // namespace caper::tool::build::skipping
