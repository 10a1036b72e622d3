#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace caper::inline base {

/// A line of /proc/PID/maps.
struct ListedMapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  bool writable = false;
  std::uint64_t offset = 0;
  std::string_view name{};  ///< Part of the list's text. Empty for anonymous memory.
};

/// The text of /proc/PID/maps, or of this process's for 0. Empty if it can't be read.
std::string list_of_mappings(pid_t process);
std::vector<ListedMapping> parse_mappings(std::string_view list);

}  // namespace caper::inline base
