#include "collect/growing_file.hpp"

#include <fcntl.h>

#include "runtime/error.hpp"
#include "system/refusal.hpp"

namespace caper::tool {

void GrowingFile::create() {
  std::error_code ignored;
  if (fs::exists(path_, ignored) && !fs::is_regular_file(path_, ignored)) {
    file_ = runtime::UniqueFd(::open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  } else {
    // A new file, as others may have the old one open, or another name for it.
    const fs::path target = fs::weakly_canonical(path_);
    ::unlink(target.c_str());
    file_ = runtime::UniqueFd(::open(target.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                     readers_ == Readers::OwnerOnly ? 0600 : 0666));
  }
  if (!file_) refuse("can't write {}: {}", path_.string(), runtime::errno_text(errno));
  write(preamble_);
}

void GrowingFile::write(std::string_view bytes) {
  if (!file_) create();
  while (!bytes.empty()) {
    const ssize_t put = ::write(file_.get(), bytes.data(), bytes.size());
    if (put < 0) refuse("can't write {}: {}", path_.string(), runtime::errno_text(errno));
    bytes.remove_prefix(static_cast<std::size_t>(put));
  }
}

}  // namespace caper::tool
