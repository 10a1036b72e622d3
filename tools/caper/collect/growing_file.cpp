#include "collect/growing_file.hpp"

#include <fcntl.h>

#include "runtime/error.hpp"
#include "system/refusal.hpp"

namespace caper::tool {

GrowingFile::GrowingFile(fs::path path, Readers readers, std::string preamble)
    : path_(std::move(path)), readers_(readers), preamble_(std::move(preamble)) {
  if (is_stream(path_)) open(path_, O_APPEND);
}

void GrowingFile::open(const fs::path& path, int flags) {
  file_ = runtime::UniqueFd(::open(path.c_str(), flags | O_WRONLY | O_CLOEXEC | O_NOCTTY,
                                   readers_ == Readers::OwnerOnly ? 0600 : 0666));
  if (!file_) refuse("can't write {}: {}", path_.string(), runtime::errno_text(errno));
}

void GrowingFile::write(std::string_view bytes) {
  if (!file_) {
    // A new file, as others may have the old one open, or another name for it.
    const fs::path target = fs::weakly_canonical(path_);
    ::unlink(target.c_str());
    open(target, O_CREAT | O_EXCL);
  }
  write_to(file_.get(), path_, std::exchange(preamble_, {}));
  write_to(file_.get(), path_, bytes);
}

}  // namespace caper::tool
