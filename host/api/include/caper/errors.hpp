// What the host API throws. All are plain values. A call that is wrong whatever the AFU does, such
// as one with a misaligned register, throws std::invalid_argument instead.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)
namespace caper {

/// what() is the context and the cause.
class Error : public std::runtime_error {
 public:
  Error(const std::string& context, const std::string& cause,
        std::optional<std::uint64_t> address = {})
      : std::runtime_error(context + ": " + cause),
        context_(context),
        cause_(cause),
        address_(address) {}

  /// Which card it was, and its seed if it is under chaos.
  [[nodiscard]] const std::string& context() const { return context_; }
  [[nodiscard]] const std::string& cause() const { return cause_; }
  /// The address in the program that it concerns, if there is one.
  [[nodiscard]] std::optional<std::uint64_t> address() const { return address_; }

 private:
  std::string context_;
  std::string cause_;
  std::optional<std::uint64_t> address_;
};

/// There is no such AFU or profile, or it can't be used in this way.
struct OpenError : Error {
  using Error::Error;
};

/// The card has no context free, the Context has a Queue already, or a stream has too many buffers.
struct BusyError : Error {
  using Error::Error;
};

/// The AFU is detached or has ended, its server has gone, or this is a forked child or a process
/// that is exiting.
struct DetachedError : Error {
  using Error::Error;
};

/// There is no room for a buffer within the AFU's reach.
struct AllocationError : Error {
  using Error::Error;
};

/// A Limit ran out. The AFU works on.
struct TimeoutError : Error {
  using Error::Error;
};

/// The AFU used an address that the program has no such access to.
struct FaultError : Error {
  using Error::Error;
};

/// The AFU has stopped with an error, or broken the protocol. Detach and attach again.
class AfuError : public Error {
 public:
  AfuError(const std::string& context, const std::string& cause, std::uint64_t code,
           std::optional<std::uint64_t> address = {})
      : Error(context, cause, address), code_(code) {}

  /// The AFU's own, or one from caper/layout.hpp or caper/afu/job.h.
  [[nodiscard]] std::uint64_t code() const { return code_; }

 private:
  std::uint64_t code_;
};

/// One job has failed. The next works.
class JobError : public Error {
 public:
  JobError(const std::string& context, const std::string& cause, std::uint64_t status,
           std::optional<std::uint64_t> address = {})
      : Error(context, cause, address), status_(status) {}

  /// A caper_job_status.
  [[nodiscard]] std::uint64_t status() const { return status_; }

 private:
  std::uint64_t status_;
};

}  // namespace caper
#pragma GCC visibility pop
