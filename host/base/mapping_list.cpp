#include "host/base/mapping_list.hpp"

#include <fcntl.h>

#include <algorithm>
#include <charconv>

#include "host/base/unique_fd.hpp"

namespace caper::inline base {
namespace {

/// Takes what comes before `separator` off `text`, and the separator too.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::uint64_t from_hexadecimal(std::string_view digits) {
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  return number;
}

}  // namespace

std::string list_of_mappings(pid_t process) {
  const std::string folder = process == 0 ? "thread-self" : std::to_string(process);
  const UniqueFd file(::open(("/proc/" + folder + "/maps").c_str(), O_RDONLY | O_CLOEXEC));
  return read_rest(file.get());
}

std::vector<ListedMapping> parse_mappings(std::string_view list) {
  std::vector<ListedMapping> mappings;
  while (!list.empty()) {
    // START-END PERMISSIONS OFFSET DEVICE INODE    NAME
    std::string_view line = take_until(list, '\n');
    ListedMapping& mapping = mappings.emplace_back();
    mapping.start = from_hexadecimal(take_until(line, '-'));
    mapping.end = from_hexadecimal(take_until(line, ' '));
    mapping.writable = take_until(line, ' ').find('w') != std::string_view::npos;
    mapping.offset = from_hexadecimal(take_until(line, ' '));
    take_until(line, ' ');
    take_until(line, ' ');
    mapping.name = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  }
  return mappings;
}

}  // namespace caper::inline base
