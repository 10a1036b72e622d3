#pragma once

#include "runtime/batched_memory.hpp"
#include "runtime/fixed_text.hpp"
#include "runtime/unique_fd.hpp"
#include "target/target_process.hpp"

namespace caper::target {

/// Compares and swaps in a target, with its threads stopped meanwhile. That is done by a process in
/// a session of its own, so that the target runs on if this one is suspended half way.
class Swapper {
 public:
  struct Outcome {
    psl::Commit commit = psl::Commit::Denied;
    runtime::FixedText<256> failure{};  ///< Why the target could not be stopped; mostly empty.
  };

  /// Throws Error.
  Swapper(const TargetProcess& process, bool may_query);
  Swapper(const Swapper&) = delete;
  Swapper& operator=(const Swapper&) = delete;
  ~Swapper();

  Outcome swap(const runtime::Access& expected, const runtime::Access& desired);

 private:
  runtime::UniqueFd socket_;
  pid_t process_ = 0;
};

}  // namespace caper::target
