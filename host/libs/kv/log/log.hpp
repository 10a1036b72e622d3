#pragma once

#include "host/libs/kv/log/headers.hpp"
#include "host/libs/kv/log/segments.hpp"

namespace caper::kv::detail {

/// A stream of bytes on a device, which grows at its end by atomic commits and is dropped from its
/// start. One thread at a time uses it, but that any may read().
class Log {
 public:
  /// Finds where it ends. Nothing is written before begin_writing().
  Log(Device& device, std::uint32_t segment_blocks);
  /// Call it once the whole log has been checked.
  void begin_writing();
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  /// Bytes within one commit.
  struct ReadRequest {
    Position at;
    std::size_t size;
    std::vector<Block> blocks{};
    /// In those blocks. Nothing if that part of the log has been dropped meanwhile.
    std::optional<std::string_view> bytes{};
  };
  void read(std::span<ReadRequest> requests) const;
  /// From `first` to the end of its segment at most, and unchecked.
  void read_blocks(std::uint64_t first, std::uint64_t most, std::vector<Block>& blocks) const;
  void check(const Block& block, std::uint64_t number) const;
  [[noreturn]] void report_damage(std::uint64_t block, const char* what) const;

  /// Grows the file, if need be, for a commit that leaves `spare` segments free. It takes up to
  /// `extra` more while it is at it. Throws DiskFullError, and then has changed nothing.
  void make_room(std::uint64_t bytes, std::uint64_t spare, std::uint64_t extra);
  /// Gives the position of its first byte.
  Position append(std::string_view bytes);
  /// Makes what was appended durable, and then drops all before `start`.
  void commit(Position start);
  /// Follows each commit.
  void write_header();
  /// After a failure in append() or commit(), keeps recovery from finding that commit.
  void roll_back();
  /// Brings both headers up to date, which frees all that has been dropped.
  void sync_headers();
  /// Cuts free segments off the file's end, leaving `spare`, if that gives back more than `worth`.
  void trim(std::uint64_t spare, std::uint64_t worth);

  [[nodiscard]] Position start() const { return bounds_.start; }
  [[nodiscard]] Position end() const { return bounds_.end_block * kPayloadBytes; }
  [[nodiscard]] std::uint64_t segment_bytes() const {
    return segments_.blocks_in_one() * kBlockBytes;
  }
  [[nodiscard]] std::uint64_t file_bytes() const {
    return segments_.file_blocks_for(segments_.in_file()) * kBlockBytes;
  }

 private:
  void follow_chain();
  void find_later_commits();
  void resize(std::uint64_t segments);
  void begin_block();
  void write_staged(bool then_flush);

  Device& device_;
  Headers headers_;
  const std::uint64_t salt_;
  Segments segments_;
  LogBounds bounds_;
  std::vector<std::string> notes_;
  bool has_partial_commit_ = false;

  /// Never the same twice, so that two tries at one place in the log can't pass for one commit.
  std::uint64_t commit_ = random_word();
  /// The open commit's blocks that have not gone to the device, and the number after theirs.
  std::vector<Block> staged_;
  std::uint64_t next_block_ = 0;
};

}  // namespace caper::kv::detail
