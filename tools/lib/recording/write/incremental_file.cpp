#include "tools/lib/recording/write/incremental_file.hpp"

#include <fcntl.h>
#include <sys/uio.h>

#include <algorithm>
#include <vector>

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

void IncrementalFile::write(std::span<const std::string_view> parts) {
  write("");
  std::vector<iovec> vectors;
  off_t size = 0;
  for (const std::string_view part : parts) {
    vectors.push_back({const_cast<char*>(part.data()), part.size()});
    size += std::ssize(part);
  }
  // A file system is quicker to allocate at once than page by page, if it can.
  ::fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, ::lseek(file_.get(), 0, SEEK_CUR), size);
  auto written = static_cast<std::size_t>(std::max<ssize_t>(
      ::writev(file_.get(), vectors.data(), static_cast<int>(vectors.size())), 0));
  // What is left meets the same trouble again, which is then waited out or reported.
  for (const std::string_view part : parts) {
    const std::size_t done = std::min(written, part.size());
    write_to(file_.get(), path_, part.substr(done));
    written -= done;
  }
}

}  // namespace caper::tool::recording
