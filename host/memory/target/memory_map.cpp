#include "host/memory/target/memory_map.hpp"

#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>

#include "host/base/mapping_list.hpp"

namespace caper::memory {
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
  const std::string list = read_rest(file_.get());
  for (const ListedMapping& mapping : parse_mappings(list)) {
    areas_.push_back({mapping.start, mapping.end, mapping.writable});
  }
}

}  // namespace caper::memory
