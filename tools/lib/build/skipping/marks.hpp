#pragma once

#include "tools/lib/build/skipping/effects.hpp"
#include "tools/lib/build/skipping/insertions.hpp"

namespace caper::tool::build::skipping {

/// Has a function tell its SteadyState of its effects, and of its writes to memories. The macros
/// for that are in afu/rtl/verilator/prelude.hpp.
Insertions marks_for(const Function& function, const Effects& effects);

/// Has `code` executed just before the statement.
inline void put_before(Insertions& into, const Statement& statement, const std::string& code) {
  if (statement.kind == Statement::Kind::Condition) return into.wrap(statement.text, code);
  into.before(statement.text, code + "; ");
}

}  // namespace caper::tool::build::skipping
