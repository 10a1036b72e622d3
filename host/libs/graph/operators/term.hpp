// Views that can be written in formulas, for operators that are made of others.
#pragma once

#include <cmath>

#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {

/// A type in which squares neither overflow nor are truncated.
inline Type wider_float(Type type) { return is_card_float(type) ? Type::Float32 : Type::Float64; }

struct Term : View {
  Term(OperatorCall& call, View view) : View(std::move(view)), tracer(&call.tracer) {}

  [[nodiscard]] Term like(View view) const {
    Term term = *this;
    static_cast<View&>(term) = std::move(view);
    return term;
  }
  [[nodiscard]] Term as(Type other) const { return like(tracer->cast(*this, other)); }
  [[nodiscard]] Term of(Function function) const { return like(tracer->map(function, {*this})); }
  [[nodiscard]] Term of(Function function, const View& other) const {
    const bool compares = function >= Function::Equal && function <= Function::GreaterOrEqual;
    return like(tracer->map(function, {*this, other}, compares ? Type::Bool : type));
  }
  [[nodiscard]] Term of(Function function, double other) const {
    return of(function, tracer->scalar(other, type));
  }
  [[nodiscard]] Term reduced(Reduction reduction, const Shape& axes) const {
    return like(tracer->reduce(*this, reduction, axes));
  }
  [[nodiscard]] Term in_shape(const Shape& to) const { return like(tracer->reshape(*this, to)); }
  /// This where the condition holds, and elsewhere `otherwise`.
  [[nodiscard]] Term where(const View& condition, double otherwise) const {
    return like(tracer->map(Function::Where, {condition, *this, tracer->scalar(otherwise, type)}));
  }

  // The other operand is a view or a number.
  Term operator+(const auto& other) const { return of(Function::Add, other); }
  Term operator-(const auto& other) const { return of(Function::Subtract, other); }
  Term operator*(const auto& other) const { return of(Function::Multiply, other); }
  Term operator/(const auto& other) const { return of(Function::Divide, other); }

  Tracer* tracer;
};

/// An input that must be a float, in at least float32.
inline Term wide_input(OperatorCall& call, std::size_t slot = 0) {
  call.require_float(slot);
  return Term(call, call[slot]).as(wider_float(call[slot].type));
}

/// A vector that broadcasts along the channels of the call's first input.
inline View per_channel(OperatorCall& call, const View& vector) {
  return call.tracer.reshape(
      vector, joined({vector.size()}, filled(std::max<std::size_t>(call[0].rank(), 2) - 2, 1)));
}

/// 0, 1 and so on, along the axis that has `after` axes of 1 after it.
inline Term positions(OperatorCall& call, Index count, std::size_t after = 0) {
  const View list = call.tracer.list(counting(0, static_cast<std::size_t>(count_of({count}))));
  return Term(call, list).in_shape(joined({count}, filled(after, 1)));
}

}  // namespace caper::graph::detail
