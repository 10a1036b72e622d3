// Compiled without sanitizers: a line is wider than a small heap block, and races with the host
// are the point.
#include "host/memory/guard.hpp"

#include <atomic>
#include <csetjmp>
#include <cstring>

#include "host/base/tsan.hpp"

namespace caper::memory::guard {
namespace {

constexpr int kMaxRereads = 64;

// The handler reads this, and other TLS models may allocate on first use.
__attribute__((tls_model("initial-exec"))) thread_local sigjmp_buf* active = nullptr;

// Not memcpy: it orders nothing, and a sanitizer would check it. Processors with SSE2 or NEON move
// each aligned word of such a vector whole, and those with AVX or LSE2 the whole vector.
using Vector = std::uint64_t __attribute__((vector_size(16)));
constexpr std::size_t kVectorsInLine = psl::kLineBytes / sizeof(Vector);

[[gnu::always_inline]] inline void store_vectors(std::uint64_t address, const std::byte* from,
                                                 std::size_t count) {
  auto* vectors = reinterpret_cast<volatile Vector*>(address);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) {
    Vector part;
    std::memcpy(&part, from + i * sizeof part, sizeof part);
    std::atomic_thread_fence(std::memory_order_release);
    vectors[i] = part;
  }
}

template <typename Word>
void load_words(std::uint64_t address, std::byte* into, std::size_t count) {
  const auto* words = reinterpret_cast<const volatile Word*>(address);
  for (std::size_t i = 0; i < count; ++i) {
    const Word word = __atomic_load_n(words + i, __ATOMIC_ACQUIRE);
    std::memcpy(into + i * sizeof word, &word, sizeof word);
  }
}

bool still_equal(std::uint64_t address, const std::byte* copy, std::size_t count) {
  const auto* words = reinterpret_cast<const volatile std::uint64_t*>(address);
  std::uint64_t difference = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t word = 0;
    std::memcpy(&word, copy + i * sizeof word, sizeof word);
    difference |= word ^ __atomic_load_n(words + i, __ATOMIC_ACQUIRE);
  }
  return difference == 0;
}

template <typename Word>
void store_word(std::uint64_t address, const std::byte* from) {
  Word word = 0;
  std::memcpy(&word, from, sizeof word);
  __atomic_store_n(reinterpret_cast<volatile Word*>(address), word, __ATOMIC_RELEASE);
}

// Out of line, because the compiler optimises little in a function that calls sigsetjmp.
[[gnu::noinline]] void copy_in(std::uint64_t address, std::byte* into, std::size_t size) {
  if (size == 1) return load_words<std::uint8_t>(address, into, 1);
  if (size == 2) return load_words<std::uint16_t>(address, into, 1);
  if (size == 4) return load_words<std::uint32_t>(address, into, 1);
  for (int pass = 0; pass < kMaxRereads; ++pass) {
    load_words<std::uint64_t>(address, into, size / 8);
    if (still_equal(address, into, size / 8)) return;
  }
}

[[gnu::noinline]] void copy_out(std::uint64_t address, const std::byte* from, std::size_t size) {
  if (size == 1) return store_word<std::uint8_t>(address, from);
  if (size == 2) return store_word<std::uint16_t>(address, from);
  if (size == 4) return store_word<std::uint32_t>(address, from);
  if (size == 8) return store_word<std::uint64_t>(address, from);
  store_vectors(address, from, size / sizeof(Vector));
}

template <typename Word>
bool swap_word(std::uint64_t address, const std::byte* expected, const std::byte* desired) {
  Word before = 0;
  Word after = 0;
  std::memcpy(&before, expected, sizeof before);
  std::memcpy(&after, desired, sizeof after);
  // Unlike __atomic_compare_exchange, this is an instruction for 16 bytes too, never a lock.
  return __sync_bool_compare_and_swap(reinterpret_cast<volatile Word*>(address), before, after);
}

[[gnu::noinline]] bool swap(std::uint64_t address, const std::byte* expected,
                            const std::byte* desired, std::size_t size) {
  if (size == 1) return swap_word<std::uint8_t>(address, expected, desired);
  if (size == 2) return swap_word<std::uint16_t>(address, expected, desired);
  if (size == 4) return swap_word<std::uint32_t>(address, expected, desired);
  if (size == 8) return swap_word<std::uint64_t>(address, expected, desired);
  return swap_word<__uint128_t>(address, expected, desired);
}

[[gnu::noinline]] void store_same_value(std::uint64_t address) {
  std::byte value{};
  load_words<std::uint8_t>(address, &value, 1);
  // If it differs by now, someone else has just stored to it.
  swap_word<std::uint8_t>(address, &value, &value);
}

[[gnu::always_inline]] inline void load_line(std::uint64_t address, std::byte* into) {
  const auto* line = reinterpret_cast<const volatile Vector*>(address);
  Vector first[kVectorsInLine];
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kVectorsInLine; ++i) first[i] = line[i];
  std::atomic_thread_fence(std::memory_order_acquire);
  Vector difference{};
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kVectorsInLine; ++i) {
    difference |= first[i] ^ line[i];
    std::memcpy(into + i * sizeof(Vector), &first[i], sizeof(Vector));
  }
  if ((difference[0] | difference[1]) != 0) [[unlikely]] {
    copy_in(address, into, psl::kLineBytes);
  }
}

[[gnu::noinline]] void copy_line_in(std::uint64_t address, std::byte* into) {
  load_line(address, into);
}

[[gnu::always_inline]] inline void prefetch_line(std::uint64_t address) {
  constexpr int kIntoSecondLevel = 2;
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, kIntoSecondLevel);
  __builtin_prefetch(reinterpret_cast<const void*>(address + psl::kHalfLineBytes), 0,
                     kIntoSecondLevel);
}

/// Returns how many of the `left` bytes it took.
std::size_t move_part_of_line(std::uint64_t address, std::byte* buffer, std::size_t left,
                              bool store) {
  if (store) {
    const std::size_t size = psl::write_size(address, left);
    copy_out(address, buffer, size);
    return size;
  }
  const std::size_t offset = psl::offset_in_line(address);
  const std::size_t size = std::min(left, psl::kLineBytes - offset);
  std::byte line[psl::kLineBytes];
  load_line(address - offset, line);
  std::memcpy(buffer, line + offset, size);
  return size;
}

[[gnu::noinline]] void move_range(const psl::Range range, volatile std::size_t& moved) {
  // The processor's own prefetching stops at each page, and doesn't follow rows.
  constexpr std::uint64_t kStreamAhead = 3072;
  const std::uint64_t ahead =
      range.row_bytes == range.bytes ? kStreamAhead : 2 * static_cast<std::uint64_t>(range.pitch);
  std::uint64_t row = range.address;
  for (std::size_t at = 0; at < range.bytes; row += static_cast<std::uint64_t>(range.pitch)) {
    const std::size_t end = at + range.row_bytes;
    for (std::uint64_t address = row; at < end;) {
      std::size_t size = psl::kLineBytes;
      prefetch_line(address + ahead);
      if (psl::offset_in_line(address) != 0 || end - at < size) [[unlikely]] {
        size = move_part_of_line(address, range.buffer + at, end - at, range.store);
      } else if (range.store) {
        store_vectors(address, range.buffer + at, kVectorsInLine);
      } else {
        load_line(address, range.buffer + at);
      }
      address += size;
      moved = at += size;
    }
  }
}

template <typename Copy>
bool guarded(Copy copy) {
  sigjmp_buf landing;
  // The mask isn't saved, which would be a system call; the handler leaves it unchanged.
  if (sigsetjmp(landing, 0) != 0) return false;
  active = &landing;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  copy();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  active = nullptr;
  return true;
}

}  // namespace

bool load(std::uint64_t address, std::byte* into, std::size_t size) {
  if (size == psl::kLineBytes) return guarded([=] { copy_line_in(address, into); });
  return guarded([=] { copy_in(address, into, size); });
}

bool store(std::uint64_t address, const std::byte* from, std::size_t size) {
  return guarded([=] { copy_out(address, from, size); });
}

psl::Swap compare_and_swap(std::uint64_t address, const std::byte* expected,
                           const std::byte* desired, std::size_t size) {
  bool swapped = false;
  if (!guarded([&] { swapped = swap(address, expected, desired, size); })) return psl::Swap::Denied;
  return swapped ? psl::Swap::Swapped : psl::Swap::Differs;
}

std::size_t transfer(const psl::Range& range) {
  volatile std::size_t moved = 0;
  guarded([&] { move_range(range, moved); });
  return moved;
}

bool run(void (*work)(void*), void* argument) {
  sigjmp_buf* const outer = active;
  // As for the copies above, what orders these against the program's accesses is hidden from it.
  tsan::ignore_accesses(true);
  const bool finished = guarded([=] { work(argument); });
  tsan::ignore_accesses(false);
  active = outer;
  return finished;
}

bool writable(std::uint64_t address) {
  return guarded([=] { store_same_value(address); });
}

void escape_if_active() {
  sigjmp_buf* landing = active;
  if (landing == nullptr) return;
  active = nullptr;
  siglongjmp(*landing, 1);
}

}  // namespace caper::memory::guard
