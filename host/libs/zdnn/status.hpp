// How a call of the C API fails.
#pragma once

#include <fmt/core.h>
#include <zdnn.h>

#include <stdexcept>

namespace caper::zdnn {

struct Refusal : std::runtime_error {
  Refusal(zdnn_status code, const std::string& cause) : runtime_error(cause), status(code) {}

  zdnn_status status;
};

template <typename... Values>
void require(bool condition, zdnn_status status, fmt::format_string<const Values&...> cause,
             const Values&... values) {
  if (!condition) throw Refusal(status, fmt::format(cause, values...));
}

/// The status for the exception that is being handled. It prints the cause if ZDNN_STATUS_DIAG
/// names that status, or if the status can't express it.
zdnn_status status_of_exception(const char* function);

/// Runs the body of a C function, which no exception may leave.
template <typename Body>
zdnn_status guarded(const char* function, Body body) {
  try {
    body();
    return ZDNN_OK;
  } catch (const std::exception&) {
    return status_of_exception(function);
  }
}

}  // namespace caper::zdnn
