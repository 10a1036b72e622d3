#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "tools/lib/system/installation.hpp"

namespace caper::tool::sweep {

/// Its inode, size and time of last change. Empty if there is no such file.
std::string stamp_of(const fs::path& file);

/// Sees each file that this process's later children open or run, or try to, through a seccomp
/// filter. It can't be undone, so it is for a process that has one run to make.
class OpenedFiles {
 public:
  struct Use {
    std::string first_stamp;
    bool may_write = false;
    bool writes = false;  ///< It was opened only to be written, or was renamed into place.
  };

  /// Null if the kernel won't allow it.
  static std::shared_ptr<OpenedFiles> watch();

  void note(const fs::path& file, int open_flags);
  /// By absolute path, with links not followed.
  [[nodiscard]] std::map<fs::path, Use> all() const;

 private:
  void listen(int listener);

  mutable std::mutex mutex_;
  std::map<fs::path, Use> files_;
};

}  // namespace caper::tool::sweep
