#include "host/libs/graph/heap.hpp"

#include <sys/mman.h>

#include <map>
#include <mutex>
#include <set>

#include "host/libs/graph/memory.hpp"

namespace caper::graph::detail {
namespace {

thread_local Heap* heap_in_use = nullptr;

/// Addresses, and the arrays that lie within them.
struct Region {
  Index begin;
  Index end;
  std::vector<std::size_t> arrays;
};

Region region_of(const Array& array, std::size_t number) {
  const Index width = bytes_of(array.type());
  const auto first = reinterpret_cast<Index>(array.data());
  Region region{first, first + width, {number}};
  for (std::size_t axis = 0; axis < array.shape().size(); ++axis) {
    const Index reach = (array.shape()[axis] - 1) * array.strides()[axis] * width;
    (reach < 0 ? region.begin : region.end) += reach;
  }
  return region;
}

/// Merges those that overlap. They are then in the order of their arrays, as addresses vary.
std::vector<Region> merged(std::vector<Region> regions) {
  std::ranges::stable_sort(regions, {}, &Region::begin);
  std::vector<Region> all;
  for (Region& region : regions) {
    if (all.empty() || region.begin >= all.back().end) {
      all.push_back(std::move(region));
      continue;
    }
    all.back().end = std::max(all.back().end, region.end);
    all.back().arrays.push_back(region.arrays.front());
  }
  std::ranges::sort(all, {}, [](const Region& region) { return region.arrays.front(); });
  return all;
}

}  // namespace

/// One mapping, from which blocks are cut by best fit.
class Heap::Chunk {
 public:
  explicit Chunk(Index bytes) : memory_(allocate_pages(bytes)), bytes_(bytes) { add_gap(0, bytes); }

  [[nodiscard]] bool holds(const void* address) const {
    const Index offset = reinterpret_cast<Index>(address) - reinterpret_cast<Index>(memory_.get());
    return offset >= 0 && offset < bytes_;
  }

  /// Null if it has no room.
  std::byte* take(Index bytes) {
    const std::lock_guard lock(mutex_);
    const auto best = by_size_.lower_bound({bytes, 0});
    if (best == by_size_.end()) return nullptr;
    const auto [size, begin] = *best;
    remove_gap(by_place_.find(begin));
    if (size > bytes) add_gap(begin + bytes, size - bytes);
    return memory_.get() + begin;
  }

  void deallocate(const std::byte* block, Index bytes) {
    const std::lock_guard lock(mutex_);
    Index begin = block - memory_.get();
    Index end = begin + bytes;
    if (const auto after = by_place_.find(end); after != by_place_.end()) end += remove_gap(after);
    if (const auto above = by_place_.lower_bound(begin); above != by_place_.begin()) {
      const auto before = std::prev(above);
      if (before->first + before->second == begin) begin -= remove_gap(before);
    }
    add_gap(begin, end - begin);
    if (is_closed_ || bytes >= kBytesWorthPages) release(begin, end);
  }

  /// Once it is `closing`, nothing more is taken.
  void trim(bool closing) {
    const std::lock_guard lock(mutex_);
    is_closed_ = closing;
    for (const auto& [begin, size] : by_place_) release(begin, begin + size);
  }

 private:
  void add_gap(Index begin, Index size) {
    by_place_.emplace(begin, size);
    by_size_.emplace(size, begin);
  }

  Index remove_gap(std::map<Index, Index>::iterator gap) {
    const auto [begin, size] = *gap;
    by_size_.erase({size, begin});
    by_place_.erase(gap);
    return size;
  }

  void release(Index begin, Index end) const {
    constexpr Index kLargestPage = 65536;
    begin = (begin + kLargestPage - 1) / kLargestPage * kLargestPage;
    end = end / kLargestPage * kLargestPage;
    if (begin < end)
      ::madvise(memory_.get() + begin, static_cast<std::size_t>(end - begin), MADV_DONTNEED);
  }

  std::shared_ptr<std::byte> memory_;
  Index bytes_;
  std::mutex mutex_;
  std::map<Index, Index> by_place_;
  std::set<std::pair<Index, Index>> by_size_;
  bool is_closed_ = false;
};

Heap::Use::Use(Heap& heap) : before_(std::exchange(heap_in_use, &heap)) {}

Heap::Use::~Use() { heap_in_use = before_; }

Heap::~Heap() {
  for (const auto& chunk : chunks_) chunk->trim(true);
}

Heap* Heap::in_use() { return heap_in_use; }

std::shared_ptr<std::byte> Heap::take(Index bytes) {
  constexpr Index kLeastChunk = Index{8} << 20;
  bytes = whole_lines(std::max<Index>(bytes, 1));
  for (std::size_t i = 0;; ++i) {
    if (i == chunks_.size()) {
      require_memory(bytes, "it");
      // With room to spare, since a decoder's tensors grow a little at a time.
      const Index spare = whole_lines(std::min(bytes / 2, kBytesWorthPages));
      chunks_.push_back(std::make_shared<Chunk>(std::max(bytes + spare, kLeastChunk)));
    }
    if (std::byte* const block = chunks_[i]->take(bytes))
      return {block,
              [chunk = chunks_[i], bytes](std::byte* own) { chunk->deallocate(own, bytes); }};
  }
}

void Heap::adopt(std::span<Array> arrays, Index most_bytes) {
  std::vector<Region> regions;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const auto holds = [&](const auto& chunk) { return chunk->holds(arrays[i].data()); };
    if (arrays[i].size() != 0 && arrays[i].size() <= most_bytes &&
        std::ranges::none_of(chunks_, holds))
      regions.push_back(region_of(arrays[i], i));
  }
  Index freed = 0;
  for (const Region& region : merged(std::move(regions))) {
    if (region.end - region.begin > most_bytes) continue;
    const std::shared_ptr<std::byte> block = take(region.end - region.begin);
    for (const std::size_t number : region.arrays) {
      Array& array = arrays[number];
      Array copy =
          Array::borrow(block.get() + (reinterpret_cast<Index>(array.data()) - region.begin),
                        array.type(), array.shape(), array.strides(), block);
      copy_elements(View::of(array), View::of(copy));
      if (array.owner().use_count() == 1) freed += region.end - region.begin;
      array = std::move(copy);
    }
    if (freed < kBytesWorthReturning) continue;
    freed = 0;
    return_free_memory();
  }
}

void Heap::trim() {
  for (const auto& chunk : chunks_) chunk->trim(false);
}

}  // namespace caper::graph::detail
