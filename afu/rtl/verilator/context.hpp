#pragma once

#include <verilated.h>

#include "afu/rtl/skipping/steady_state.hpp"
#include "psl_model/interface/port.hpp"

namespace caper::rtl {

/// A design's context. `caper build` has generated code ask this class whether to check an
/// assertion, so that holding them all back leaves the design's own $assertoff as it is.
class DesignContext final : public VerilatedContext {
 public:
  static DesignContext& of(VerilatedContext* context) {
    return *static_cast<DesignContext*>(context);
  }

  using VerilatedContext::assertOn;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): generated code calls this one.
  [[nodiscard]] bool assertOn() const { return is_reset && VerilatedContext::assertOn(); }

  // Templates, as only some Verilators have these.
  template <typename Base = VerilatedContext, typename... Kinds>
  [[nodiscard]] bool assertOnGet(Kinds... kinds) const {
    return is_reset && static_cast<const Base&>(*this).assertOnGet(kinds...);
  }
  template <typename Base = VerilatedContext, typename Query, typename... Kinds>
  [[nodiscard, gnu::always_inline]] std::uint32_t assertCtlGet(Query query, Kinds... kinds) const {
    if (!is_reset && query == Query::ASSERT_CTL_ON) return 0;
#if VERILATOR_VERSION_INTEGER == 5'052'000
    // Verilator's own routine runs a loop, for each assertion in each cycle.
    const bool are_all_on = (query == Query::ASSERT_CTL_ON && ~m_s.m_assertOn == 0) ||
                            (query == Query::ASSERT_CTL_FAIL_ON && ~m_s.m_assertFailOn == 0);
    if (VL_LIKELY(are_all_on && (... && (kinds != 0)))) return 1;
#endif
    return static_cast<const Base&>(*this).assertCtlGet(query, kinds...);
  }

  /// Until the first reset is over, registers hold values that the design never promised.
  bool is_reset = false;
  /// Since the last evaluation, so the logic that depends on the other inputs is up to date.
  bool only_clocks_change = false;
  psl::InputFiles* files = nullptr;
  SteadyState steady_state;
};

/// `caper build` writes this for each design.
void describe_state(VerilatedSyms& model, SteadyState& state);

}  // namespace caper::rtl
