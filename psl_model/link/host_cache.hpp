// The host's last-level cache, as far as a card can feel it.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "psl_model/interface/parameters.hpp"
#include "psl_model/link/page_table.hpp"

namespace caper::psl {

/// Each burst of work finds the cache full of the program's lines, but for an unused part. The
/// lines that it moves fill that part, and then evict the program's until none is left.
class Evictions {
 public:
  explicit Evictions(const Parameters& parameters)
      : line_bytes_(parameters.line_bytes()),
        most_(std::size_t{parameters.link.host_cache_kib} * 1024 / line_bytes_),
        capacity_(parameters.link.read_eviction_ns + parameters.link.write_eviction_ns > 0
                      ? most_ + std::size_t{parameters.link.unused_cache_kib} * 1024 / line_bytes_
                      : 0) {}

  /// How many these lines of one host page cause.
  std::size_t by_lines(Address key, std::size_t count) {
    if (left_ == 0) return 0;
    const LineBits lines(key, count, line_bytes_);
    std::uint64_t& moved = moved_.at(key);
    const std::size_t fresh = std::min(lines.count_in(~moved), left_);
    if (moved == 0) note_page(moved);
    moved |= lines.bits;
    left_ -= fresh;
    return left_ >= most_ ? 0 : std::min(fresh, most_ - left_);
  }

  std::size_t by_rows(const Range& range, Address space_key) {
    if (left_ == 0) return 0;
    // A tile that is moved again causes none, and walking its rows would cost as much as its use.
    const Tile tile{range.address ^ space_key, range.bytes, range.row_bytes, range.pitch, burst_};
    if (tiles_.empty()) tiles_.resize(kTiles);
    Tile& known = tiles_[(tile.key * 0x9E37'79B9'7F4A'7C15 >> 32) % kTiles];
    if (std::exchange(known, tile) == tile) return 0;
    std::size_t evictions = 0;
    // A division for each row would take as long as the rest.
    const std::size_t parts = kLineBytes / line_bytes_;
    Address row = range.address;
    for (std::size_t at = 0; at < range.bytes && left_ != 0; at += range.row_bytes) {
      Address line = line_of(row);
      std::size_t lines = (offset_in_line(row) + range.row_bytes + kLineBytes - 1) / kLineBytes;
      while (lines != 0 && left_ != 0) {
        const std::size_t run = std::min(lines, kLinesInFrame - line_in_frame(line));
        evictions += by_lines(line ^ space_key, run * parts);
        line += run * kLineBytes;
        lines -= run;
      }
      row += static_cast<Address>(range.pitch);
    }
    return evictions;
  }

  void begin_burst() {
    for (std::uint64_t* moved : pages_) *moved = 0;
    pages_.clear();
    if (moved_.is_large()) moved_.clear();
    left_ = capacity_;
    ++burst_;
  }

 private:
  static constexpr std::size_t kTiles = 1024;
  struct Tile {
    Address key;
    std::size_t bytes, row_bytes;
    std::int64_t pitch;
    std::uint64_t burst;

    bool operator==(const Tile&) const = default;
  };

  [[gnu::noinline]] void note_page(std::uint64_t& moved) { pages_.push_back(&moved); }

  unsigned line_bytes_;
  std::size_t most_;
  std::size_t capacity_;
  std::size_t left_ = capacity_;
  std::uint64_t burst_ = 1;
  PageTable<std::uint64_t> moved_;
  std::vector<std::uint64_t*> pages_;
  std::vector<Tile> tiles_;
};

/// The lines that the card has lately read from the host, written back or pushed. A page's lines
/// stay until a cache's worth of others have come in since its last use.
class HostCache {
 public:
  explicit HostCache(const Parameters& parameters)
      : capacity_(std::uint64_t{parameters.link.host_cache_kib} * 1024 / parameters.line_bytes()) {}

  struct Read {
    std::size_t hits;
    std::size_t rereads;        ///< Read before, however long ago, and not written since.
    std::size_t first_rereads;  ///< Of those, the ones that are read for the second time.
  };

  Read read(Address key, LineBits lines) {
    Page& page = use(key);
    const Read found{lines.count_in(page.held), lines.count_in(page.read),
                     lines.count_in(page.read & ~page.reread)};
    page.reread |= page.read & lines.bits;
    page.read |= lines.bits;
    fill(page, lines);
    return found;
  }

  /// A write that doesn't stay in the cache goes to memory.
  void write(Address key, LineBits lines, bool stays) {
    Page& page = use(key);
    page.read &= ~lines.bits;
    if (stays) return fill(page, lines);
    page.held &= ~lines.bits;
  }

  void forget_space(Address space_key) { pages_.forget_space(space_key); }

 private:
  struct Page {
    std::uint64_t held, read, reread;
    std::uint64_t last_use;  ///< In fills.
  };

  Page& use(Address key) {
    if (pages_.is_large()) pages_.clear();
    Page& page = pages_.at(key);
    if (fills_ - std::exchange(page.last_use, fills_) >= capacity_) page.held = 0;
    return page;
  }
  void fill(Page& page, LineBits lines) {
    page.last_use = fills_ += lines.count_in(~page.held);
    page.held |= lines.bits;
  }

  std::uint64_t capacity_;
  std::uint64_t fills_ = 0;
  PageTable<Page> pages_;
};

}  // namespace caper::psl
