#include "host/memory/foreign_copy.hpp"

#include <sys/uio.h>

namespace caper::memory {

// The kernel's copy is no more than ascending, so a write's last word goes alone.
std::size_t copy_rows(pid_t process, const psl::Range& range) {
  constexpr std::size_t kMostRows = 1024;
  const std::size_t last_word =
      range.bytes - (range.store ? std::min<std::size_t>(range.row_bytes, 8) : 0);
  std::array<iovec, kMostRows> rows;
  std::size_t moved = 0;
  while (moved < range.bytes) {
    std::size_t count = 0;
    std::size_t end = moved;
    for (; end < range.bytes && count < kMostRows; end += rows[count++].iov_len) {
      const std::size_t row_end = end - end % range.row_bytes + range.row_bytes;
      rows[count] = {reinterpret_cast<void*>(range.part_at(end).address),
                     (end < last_word ? std::min(row_end, last_word) : row_end) - end};
    }
    const iovec local{range.buffer + moved, end - moved};
    const ssize_t got = (range.store ? process_vm_writev : process_vm_readv)(process, &local, 1,
                                                                             rows.data(), count, 0);
    if (got <= 0) break;
    moved += static_cast<std::size_t>(got);
  }
  return moved;
}

}  // namespace caper::memory
