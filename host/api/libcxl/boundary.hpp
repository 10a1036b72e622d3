// Where exceptions become errno values.
#pragma once

// What the header declares is exported; all else in the library is hidden.
#pragma GCC visibility push(default)
#include <libcxl.h>
#pragma GCC visibility pop

#include <cerrno>
#include <type_traits>

#include "host/base/error.hpp"

namespace caper::cxl {

/// Sets errno from the exception being handled, and prints its message if it has one.
void set_errno_from_exception();

/// What `work` returns (0 if nothing), or -1 or null with errno set if it throws.
template <typename Work>
auto boundary(Work work) {
  using Result = decltype(work());
  try {
    if constexpr (std::is_void_v<Result>) {
      work();
      return 0;
    } else {
      return work();
    }
  } catch (const std::exception&) {
    set_errno_from_exception();
    if constexpr (std::is_pointer_v<Result>) {
      return Result{nullptr};
    } else {
      return std::conditional_t<std::is_void_v<Result>, int, Result>{-1};
    }
  }
}

inline void require(bool condition, int code) {
  if (!condition) throw SystemError(code);
}

template <typename T>
T& required(T* pointer) {
  if (pointer == nullptr) throw SystemError(EINVAL);
  return *pointer;
}

}  // namespace caper::cxl
