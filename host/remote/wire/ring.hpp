// A queue from one process to another, in memory that the other may scribble on at any moment. Each
// end keeps its own position, copies a message before it looks at it, and never takes a lock.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace caper::remote {

/// What the other side has written makes no sense.
class ProtocolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Fetches `count` items from `first` on, going round at the end.
template <bool kToWrite, typename Item, std::size_t kItems>
void prefetch_round(const std::array<Item, kItems>& items, std::uint64_t first, std::size_t count) {
  constexpr std::size_t kCacheLineBytes = 64;
  const std::size_t start = first % kItems * sizeof(Item);
  for (std::size_t at = start - start % kCacheLineBytes; at < start + count * sizeof(Item);
       at += kCacheLineBytes) {
    __builtin_prefetch(reinterpret_cast<const char*>(&items) + at % sizeof items, kToWrite);
  }
}

template <typename Message, std::uint32_t kSlots>
struct Ring {
  static_assert(std::is_trivially_copyable_v<Message> && std::has_single_bit(kSlots));
  static_assert(std::atomic<std::uint32_t>::is_always_lock_free);

  struct Slot {
    std::uint64_t number;  ///< From 1, so that neither zeros nor an old message pass for a new one.
    Message message;
  };

  class Writer {
   public:
    explicit Writer(Ring& ring) : ring_(ring) {}

    /// Throws ProtocolError.
    [[nodiscard]] bool has_room() const {
      const std::uint32_t waiting = count() - ring_.taken.load();
      if (waiting > kSlots) throw ProtocolError("a ring's reader is ahead of its writer");
      return waiting < kSlots;
    }
    /// The reader sees it after publish().
    void push(const Message& message) {
      Slot& slot = ring_.slots[pushed_ % kSlots];
      slot.number = ++pushed_;
      slot.message = message;
    }
    void publish() { ring_.written.store(count()); }
    /// Takes the next slots from the reader's core, so that publish() needn't wait for them.
    void prefetch(std::size_t slots) const { prefetch_round<true>(ring_.slots, pushed_, slots); }
    [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(pushed_); }

   private:
    Ring& ring_;
    std::uint64_t pushed_ = 0;
  };

  class Reader {
   public:
    explicit Reader(Ring& ring) : ring_(ring) {}

    /// How many can be taken. Throws ProtocolError.
    [[nodiscard]] std::uint32_t waiting() const {
      const std::uint32_t waiting = ring_.written.load() - count();
      if (waiting > kSlots) throw ProtocolError("a ring holds more than fits in it");
      return waiting;
    }
    /// Throws ProtocolError. The caller has still to check the message's fields.
    Message take() {
      Slot slot;
      std::memcpy(static_cast<void*>(&slot), &ring_.slots[taken_ % kSlots], sizeof slot);
      // Or the compiler could read the shared slot again in place of the copy.
      asm volatile("" : : "r"(&slot) : "memory");
      if (slot.number != taken_ + 1) throw ProtocolError("a message is out of sequence");
      ++taken_;
      return slot.message;
    }
    void prefetch(std::size_t slots) const {
      __builtin_prefetch(&ring_.written);
      prefetch_round<false>(ring_.slots, taken_, slots);
    }
    void publish() { ring_.taken.store(count()); }
    [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(taken_); }

   private:
    Ring& ring_;
    std::uint64_t taken_ = 0;
  };

  alignas(64) std::atomic<std::uint32_t> written;
  alignas(64) std::atomic<std::uint32_t> taken;
  alignas(64) std::array<Slot, kSlots> slots;
};

}  // namespace caper::remote
