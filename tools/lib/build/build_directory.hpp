#pragma once

#include "host/base/unique_fd.hpp"
#include "tools/lib/build/cache.hpp"
#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::build {

/// A scratch directory, and the tools that run for it. Neither outlives this object, nor this
/// process however it ends: a watchdog process waits for that, and then removes them.
class BuildDirectory {
 public:
  BuildDirectory();
  BuildDirectory(const BuildDirectory&) = delete;
  BuildDirectory& operator=(const BuildDirectory&) = delete;
  ~BuildDirectory();

  [[nodiscard]] const fs::path& path() const { return scratch_.path(); }
  [[nodiscard]] SpawnOptions spawn_options() const { return {watchdog_, path()}; }
  [[nodiscard]] ProcessResult run(const Arguments& command) const {
    return run_process(command, spawn_options());
  }

 private:
  ScratchDirectory scratch_;
  UniqueFd pipe_;       ///< The watchdog reads the other end.
  pid_t watchdog_ = 0;  ///< It leads the tools' process group.
};

}  // namespace caper::tool::build
