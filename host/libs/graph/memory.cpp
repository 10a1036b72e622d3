#include "host/libs/graph/memory.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/libs/graph/heap.hpp"

namespace caper::graph::detail {

void require_memory(Index bytes, std::string_view what) {
  static const Index kMachine = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  if (bytes <= kMachine) return;
  refuse("{} would take {} MiB, and the limit is this machine's {} MiB", what, bytes >> 20,
         kMachine >> 20);
}

std::shared_ptr<std::byte> allocate(Index bytes) {
  if (Heap* const heap = Heap::in_use()) return heap->take(bytes);
  if (bytes >= kBytesWorthPages) return allocate_pages(bytes);
  const auto size = static_cast<std::size_t>(whole_lines(std::max<Index>(bytes, 1)));
  void* const memory = std::aligned_alloc(kAfuLineBytes, size);
  if (memory == nullptr) refuse("there is no memory for {} bytes", bytes);
  return {static_cast<std::byte*>(memory), std::free};
}

std::shared_ptr<std::byte> allocate_pages(Index bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  require_memory(bytes, "it");
  const std::size_t size = static_cast<std::size_t>(bytes) + 3 * kHugePage;
  void* const mapping =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) refuse("there is no memory for {} bytes", bytes);
  auto* const first = static_cast<std::byte*>(mapping) +
                      (2 * kHugePage - reinterpret_cast<std::uintptr_t>(mapping) % kHugePage);
  ::madvise(first, static_cast<std::size_t>(bytes), MADV_HUGEPAGE);
  return {first, [mapping, size](std::byte*) { ::munmap(mapping, size); }};
}

Array uninitialised(Type type, const Shape& shape) {
  const std::shared_ptr<std::byte> memory = allocate(count_of(shape) * bytes_of(type));
  return Array::borrow(memory.get(), type, shape, {}, memory);
}

void return_free_memory() {
  if (Heap* const heap = Heap::in_use()) heap->trim();
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

}  // namespace caper::graph::detail
