#pragma once

#include "tools/lib/build/skipping/effects.hpp"

namespace caper::tool::build::skipping {

inline bool is_tracked(const Expression& expression) {
  return expression.variable != nullptr && expression.variable->is_tracked;
}

/// What the TrendTracker calls a variable. It stays the same when the design is edited.
unsigned name_hash(const Variable& variable);

/// An expression of C++ that gives a statement to `caper_tracker` before it is executed. Empty if
/// the statement uses no tracked variable.
std::string tracking_code(const Statement& statement, const Effects& effects);

}  // namespace caper::tool::build::skipping
