#pragma once

#include "host/base/fixed_text.hpp"
#include "host/base/unique_fd.hpp"
#include "host/memory/batched_memory.hpp"
#include "host/memory/target/target_process.hpp"

namespace caper::memory {

/// Compares and swaps in a target, with its threads stopped meanwhile. That is done by a process in
/// a session of its own, so that the target runs on if this one is suspended half way.
class RemoteCas {
 public:
  struct Outcome {
    psl::Commit commit = psl::Commit::Denied;
    FixedText<256> failure{};  ///< Why the target could not be stopped; mostly empty.
  };

  /// Throws SystemError.
  RemoteCas(const TargetProcess& process, bool may_query);
  RemoteCas(const RemoteCas&) = delete;
  RemoteCas& operator=(const RemoteCas&) = delete;
  ~RemoteCas();

  Outcome swap(const Access& expected, const Access& desired);

 private:
  UniqueFd socket_;
  pid_t process_ = 0;
};

}  // namespace caper::memory
