#include "tools/lib/recording/write/incremental_file.hpp"

#include <fcntl.h>

namespace caper::tool::recording {

IncrementalFile::IncrementalFile(fs::path path, Readers readers, std::string preamble)
    : path_(std::move(path)), readers_(readers), preamble_(std::move(preamble)) {
  if (is_stream(path_)) file_ = open_stream(path_);
}

void IncrementalFile::write(std::string_view bytes) {
  if (!file_) {
    // A new file, as others may have the old one open, or another name for it.
    const fs::path target = final_path(path_);
    ::unlink(target.c_str());
    file_ = UniqueFd(::open(target.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
                            readers_ == Readers::OwnerOnly ? 0600 : 0666));
    if (!file_) refuse_to_write(path_);
  }
  write_to(file_.get(), path_, std::exchange(preamble_, {}));
  write_to(file_.get(), path_, bytes);
}

}  // namespace caper::tool::recording
