#include <algorithm>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {

Index OperatorCall::integer(std::string_view name, std::optional<Index> otherwise) const {
  if (!otherwise && !has(name)) refuse("it needs the attribute {}", name);
  return get(name, "an integer", otherwise.value_or(0));
}

bool OperatorCall::flag(std::string_view name, bool otherwise) const {
  return integer(name, otherwise ? 1 : 0) != 0;
}

double OperatorCall::number(std::string_view name, double otherwise) const {
  if (const auto* whole = attribute_in<Index>(node.attributes, name))
    return static_cast<double>(*whole);
  return get(name, "a number", otherwise);
}

Type OperatorCall::type(std::string_view name) const {
  if (attribute_in<std::string>(node.attributes, name) == nullptr)
    return type_numbered(integer(name));
  for (int number = 0; number <= static_cast<int>(kLastType); ++number) {
    if (name_of(static_cast<Type>(number)) == text(name, "")) return static_cast<Type>(number);
  }
  refuse("there is no type {}", text(name, ""));
}

Type OperatorCall::type(std::string_view name, Type otherwise) const {
  const auto* number = attribute_in<Index>(node.attributes, name);
  return !has(name) || (number != nullptr && *number == 0) ? otherwise : type(name);
}

std::size_t OperatorCall::choice(std::string_view name,
                                 std::initializer_list<std::string_view> words) const {
  const std::string word = text(name, "");
  const auto* const found = word.empty() ? words.begin() : std::ranges::find(words, word);
  if (found == words.end())
    refuse("{} is {}, but must be one of {}", name, word, fmt::join(words, ", "));
  return static_cast<std::size_t>(found - words.begin());
}

Index OperatorCall::scalar_integer(std::size_t slot) const {
  return tracer.integers(tracer.reshape(in[slot], {}))[0];
}

std::vector<double> OperatorCall::numbers_in(std::size_t slot) const {
  return read_all<double>(View::of(tracer.evaluate(in[slot])));
}

Views OperatorCall::apply_many(std::string_view name, Views inputs, std::size_t outputs,
                               Attributes attributes) {
  const Node inner{.native = find_native(name),
                   .outputs = std::vector<Index>(outputs),
                   .attributes = std::move(attributes)};
  OperatorCall call(tracer, inner, std::move(inputs));
  return inner.native->lower(call);
}

Type OperatorCall::require_one_type(std::size_t first, std::size_t end) const {
  for (std::size_t slot = first + 1; slot < std::min(end, in.size()); ++slot) {
    const Type own = slot == kB && node.narrowed ? node.narrowed->original : in[slot].type;
    if (!in[slot] || own == in[first].type) continue;
    refuse("input {} is {} and input {} is {}, but they must have one type", first,
           name_of(in[first].type), slot, name_of(own));
  }
  return in[first].type;
}

void OperatorCall::require_float(std::size_t slot) const {
  if (is_float(in[slot].type)) return;
  refuse("input {} is {}, but must be a float", slot, name_of(in[slot].type));
}

void OperatorCall::require_number(std::size_t slot) const {
  if (in[slot].type == Type::Bool) refuse("input {} is bool, but must be a number", slot);
}

void OperatorCall::require_rank(std::size_t slot, std::size_t least, std::size_t most) const {
  const View& view = (*this)[slot];
  if (!view || (view.rank() >= least && view.rank() <= most)) return;
  refuse("input {} has the shape {}, but must have {} {} dimensions", slot, text_of(view.shape),
         least == most         ? "just"
         : view.rank() < least ? "at least"
                               : "at most",
         view.rank() < least ? least : most);
}

void OperatorCall::require_shape(std::size_t slot, const Shape& shape) const {
  const View& view = (*this)[slot];
  if (!view || view.shape == shape) return;
  refuse("input {} has the shape {}, but must have {}", slot, text_of(view.shape), text_of(shape));
}

}  // namespace caper::graph::detail
