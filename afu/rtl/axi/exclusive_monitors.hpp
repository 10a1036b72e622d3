#pragma once

#include <vector>

#include "afu/rtl/axi/transfer.hpp"

namespace caper::rtl::axi {

/// AXI has an exclusive monitor for each ID, and the PSL has a single reservation. So each monitor
/// keeps the bytes that its read saw, and takes the reservation back if they are still there.
class ExclusiveMonitors {
 public:
  struct Entry {
    psl::AxiBurst read;
    psl::Line seen{};
    bool has_reservation = false;

    [[nodiscard]] std::size_t bytes() const { return read.beats * read.beat_bytes; }
  };

  [[nodiscard]] bool empty() const { return entries_.empty(); }

  /// In place of that ID's earlier one.
  void arm(const psl::AxiBurst& read) {
    constexpr std::size_t kMost = 256;
    std::erase_if(entries_, [&](const Entry& entry) {
      return entry.read.port == read.port && entry.read.id == read.id;
    });
    if (entries_.size() == kMost) entries_.erase(entries_.begin());
    entries_.push_back({read});
  }

  /// The one that was armed by a read of the same ID and bytes, unless they have been written.
  Entry* find(const psl::AxiBurst& burst) {
    for (Entry& entry : entries_) {
      const psl::AxiBurst& read = entry.read;
      if (read.port == burst.port && read.id == burst.id && read.address == burst.address &&
          entry.bytes() == burst.beats * burst.beat_bytes) {
        return &entry;
      }
    }
    return nullptr;
  }

  void note_write(Address address, std::size_t bytes) {
    std::erase_if(entries_, [&](const Entry& entry) {
      return entry.read.address - address < bytes || address - entry.read.address < entry.bytes();
    });
  }

  void note_reservation_lost() {
    for (Entry& entry : entries_) entry.has_reservation = false;
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace caper::rtl::axi
