#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace caper::tool::recording {

/// The writers of FST ignore a full disk. A whole file is a chain of blocks, each a type and a
/// big-endian length, that has the hierarchy and ends where the file does. Throws for another.
inline void require_whole_fst(const std::string& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const off_t size = ::lseek(file, 0, SEEK_END);
  bool has_hierarchy = false;
  off_t at = 0;
  for (std::array<std::uint8_t, 9> head{};
       at < size && ::pread(file, head.data(), head.size(), at) == std::ssize(head);) {
    std::uint64_t length = 0;
    for (std::size_t i = 1; i < head.size(); ++i) length = length << 8 | head[i];
    if (length < sizeof length || length > static_cast<std::uint64_t>(size)) break;
    // Compressed by gzip, by LZ4 or by LZ4 twice, or in the one block that GHDL packs a file into.
    has_hierarchy |= head[0] == 4 || head[0] == 6 || head[0] == 7 || head[0] == 254;
    at += 1 + static_cast<off_t>(length);
  }
  ::close(file);
  if (at != size || !has_hierarchy) throw std::runtime_error("could not write all of " + path);
}

}  // namespace caper::tool::recording
