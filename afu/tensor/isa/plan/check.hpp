// What makes an operation wrong. The library asks before it submits, and the C++ AFU asks again.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

#include "afu/tensor/isa/plan/plan.hpp"

namespace caper::tensor::core {

inline constexpr Index kLargestDimension = (Index{1} << 31) - 1;
inline constexpr Index kMostElements = Index{1} << 40;
inline constexpr Index kLargestWindowValue = 65535;

/// what() is the cause.
struct InvalidOperation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Values>
[[noreturn]] void reject(fmt::format_string<Values...> format, Values&&... values) {
  throw InvalidOperation(fmt::format(format, std::forward<Values>(values)...));
}

/// These throw InvalidOperation.
void check_machine(const Arguments& arguments);
void check(const Operation& operation, const MachineConfig& config);
/// The part of check() that differs between operations.
void check_shapes(const Operation& operation, const MachineConfig& config);

/// As "[2, 3]", of the last `rank` dimensions.
std::string text_of(const Dims& dims, std::size_t rank);

}  // namespace caper::tensor::core
