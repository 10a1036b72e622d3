#include "host/base/files.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "host/base/unique_fd.hpp"

namespace caper::inline base {
namespace {

std::string from_utf16(const fs::path& path, std::string bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  if (in_left != 0) refuse("{} is damaged UTF-16; save it as UTF-8", path.string());
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) refuse("can't read {}: {}", path.string(), errno_text(errno));
  if (fs::is_directory(path)) refuse("{} is a directory; name the files in it", path.string());
  if (!fs::is_regular_file(path)) refuse("{} is not a regular file", path.string());
  const std::uintmax_t size = fs::file_size(path);
  if (size > kMaxFileBytes) {
    refuse("{} is larger than the limit of {} MiB", path.string(), kMaxFileBytes >> 20);
  }
  std::string contents(size, '\0');
  for (std::size_t done = 0; done < contents.size();) {
    const ssize_t got = ::read(file.get(), contents.data() + done, contents.size() - done);
    if (got < 0) refuse("can't read {}: {}", path.string(), errno_text(errno));
    if (got == 0) contents.resize(done);
    done += static_cast<std::size_t>(got);
  }
  return contents;
}

std::string to_text(const fs::path& path, std::string text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    text = from_utf16(path, std::move(text));
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos) refuse("{} is not a text file", path.string());
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

void write_file(const fs::path& path, std::string_view contents) {
  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) refuse_to_write(path);
  write_to(file.get(), path, contents);
}

}  // namespace caper::inline base
