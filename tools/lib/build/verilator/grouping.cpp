#include "tools/lib/build/verilator/grouping.hpp"

#include <algorithm>

namespace caper::tool::build {
namespace {

// Work is counted in the bytes of optimised code that take as long to compile.
constexpr std::size_t kAdapterWork = 130'000;
constexpr std::size_t kStartingWork = 90'000;
// For code that is only parsed, or not optimised.
constexpr std::size_t kBytesPerWork = 4;
// A group does about this many times the work of starting the compiler and reading the headers.
constexpr std::size_t kWorkPerOverhead = 4;

std::size_t work_of(const GeneratedFile& file) {
  return file.role == GeneratedFile::Role::Slow ? file.bytes / kBytesPerWork : file.bytes;
}

}  // namespace

std::vector<FileGroup> group_files(std::vector<GeneratedFile> files, std::size_t header_bytes) {
  std::ranges::stable_sort(files, {}, &GeneratedFile::role);
  std::size_t total = kAdapterWork;
  for (const GeneratedFile& file : files) total += work_of(file);
  const std::size_t wanted = kWorkPerOverhead * (kStartingWork + header_bytes / kBytesPerWork);
  // An even number, as that of the cores is.
  const std::size_t count = 2 * std::max<std::size_t>(1, (total + wanted) / (2 * wanted));

  std::vector<FileGroup> groups(count);
  std::size_t before = kAdapterWork;
  for (GeneratedFile& file : files) {
    const std::size_t middle = before + work_of(file) / 2;
    before += work_of(file);
    const bool is_scheduler = file.role == GeneratedFile::Role::Scheduler;
    groups[is_scheduler ? 0 : std::min(count - 1, middle * count / total)].push_back(
        std::move(file));
  }
  groups.erase(std::remove_if(groups.begin() + 1, groups.end(),
                              [](const FileGroup& group) { return group.empty(); }),
               groups.end());
  return groups;
}

}  // namespace caper::tool::build
