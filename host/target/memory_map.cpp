#include "target/memory_map.hpp"

#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <charconv>

namespace caper::target {
namespace {

/// Linux's procmap_query, which older headers lack.
struct Query {
  std::uint64_t size = sizeof(Query);
  std::uint64_t flags = 0;
  std::uint64_t address = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t permissions = 0;
  std::array<std::uint64_t, 7> rest{};
};
constexpr std::uint64_t kWritable = 2;

}  // namespace

bool MemoryMap::is_writable(psl::Address address) {
  const auto holds_it = [address](const Area& area) {
    return address >= area.start && address < area.end;
  };
  if (!is_whole_ && std::ranges::none_of(areas_, holds_it) && !query(address)) read_list();
  const auto area = std::ranges::find_if(areas_, holds_it);
  return area != areas_.end() && area->writable;
}

bool MemoryMap::query(psl::Address address) {
  if (!may_query_) return false;
  Query query{.address = address};
  if (::ioctl(file_.get(), _IOWR('f', 17, Query), &query) == 0) {
    areas_.push_back({query.start, query.end, (query.permissions & kWritable) != 0});
  } else if (errno != ENOENT && errno != ESRCH) {
    may_query_ = false;
  }
  return may_query_;
}

void MemoryMap::read_list() {
  is_whole_ = true;
  ::lseek(file_.get(), 0, SEEK_SET);
  const std::string list = runtime::read_rest(file_.get());
  const char* const end = list.data() + list.size();
  // Each line begins "START-END rw".
  for (const char* line = list.data(); line < end; line = std::find(line, end, '\n') + 1) {
    Area area{};
    const char* dash = std::from_chars(line, end, area.start, 16).ptr;
    const char* space = std::from_chars(std::min(dash + 1, end), end, area.end, 16).ptr;
    area.writable = end - space > 2 && space[2] == 'w';
    areas_.push_back(area);
  }
}

}  // namespace caper::target
