#pragma once

#include <cfenv>

namespace caper::tensor::detail {

/// Gives `formula(a, b)` as the AFU would round it, whatever mode the program has set.
template <typename Formula>
float with_default_rounding(float a, float b, Formula formula) {
  std::fenv_t programs;
  std::fegetenv(&programs);
  std::fesetenv(FE_DFL_ENV);
  // The compiler may move arithmetic past those calls, but not these.
  const volatile float left = a, right = b;
  const volatile float result = formula(left, right);
  std::fesetenv(&programs);
  return result;
}

}  // namespace caper::tensor::detail
