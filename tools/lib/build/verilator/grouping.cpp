#include "tools/lib/build/verilator/grouping.hpp"

#include <algorithm>

namespace caper::tool::build {
namespace {

// Work is counted in the bytes of optimised code that take as long to compile.
constexpr std::size_t kStartingWork = 200'000;
constexpr std::size_t kCapiAdapterWork = 300'000;
constexpr std::size_t kAxiAdapterWork = 600'000;
constexpr std::size_t kSlowBytesPerWork = 2;
constexpr std::size_t kHeaderBytesPerWork = 4;
// With this many times the work of starting the compiler, a group is better split: the cores then
// end more nearly together, and more of the groups survive an edit.
constexpr std::size_t kMostWorkPerOverhead = 8;

std::size_t work_of(const GeneratedFile& file) {
  return file.role == GeneratedFile::Role::Slow ? file.code.size() / kSlowBytesPerWork
                                                : file.code.size();
}

std::size_t count_groups(std::size_t work, const GroupingTerms& terms) {
  const std::size_t overhead = kStartingWork + terms.header_bytes / kHeaderBytesPerWork;
  const std::size_t rounds = 1 + work / (terms.cores * kMostWorkPerOverhead * overhead);
  return std::min(rounds * terms.cores, 1 + work / overhead);
}

}  // namespace

std::vector<FileGroup> group_files(std::vector<GeneratedFile> files, const GroupingTerms& terms) {
  std::ranges::stable_sort(files, {}, &GeneratedFile::role);
  std::size_t before = terms.is_axi ? kAxiAdapterWork : kCapiAdapterWork;
  std::size_t total = before;
  for (const GeneratedFile& file : files) total += work_of(file);

  std::vector<FileGroup> groups(count_groups(total, terms));
  for (GeneratedFile& file : files) {
    const std::size_t middle = before + work_of(file) / 2;
    before += work_of(file);
    const std::size_t place = std::min(groups.size() - 1, middle * groups.size() / total);
    groups[file.role == GeneratedFile::Role::Scheduler ? 0 : place].push_back(std::move(file));
  }
  const auto is_empty = [](const FileGroup& group) { return group.empty(); };
  groups.erase(std::remove_if(groups.begin() + 1, groups.end(), is_empty), groups.end());
  return groups;
}

}  // namespace caper::tool::build
