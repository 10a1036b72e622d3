// A flash drive behind a card, backed by a file. The `flash` AFU moves blocks straight between it
// and the program's own buffers. Link caper::flash.
//
// Any number of threads may use a Flash or a FlashRequest at once, but not while it is moved or
// destroyed.
#pragma once

#include <caper/card.hpp>
#include <filesystem>
#include <span>

namespace caper::detail {
class Drive;
struct DriveRequest;
}  // namespace caper::detail

#pragma GCC visibility push(default)
namespace caper {

/// The file refused a read, a write, a flush or a new size.
class IoError : public Error {
 public:
  IoError(const std::string& context, const std::string& cause, int code)
      : Error(context, cause), code_(code) {}

  /// An errno value.
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

/// There is no room: on the disk, in a quota, or within the limit on a file's size.
struct DiskFullError : IoError {
  using IoError::IoError;
};

/// The drive's own modelled times, each from 0 to a second. The link's come on top.
struct FlashTiming {
  std::chrono::nanoseconds read_latency{22'000};
  std::chrono::nanoseconds write_latency{14'400};
  std::chrono::nanoseconds flush_latency{20'000};
  /// From one block to the next, whichever requests they belong to.
  std::chrono::nanoseconds read_interval{3'096};
  std::chrono::nanoseconds write_interval{5'376};
  /// The requests that it works on at once: 1 to 256.
  unsigned queue_depth = 128;
};

struct FlashOptions {
  FlashTiming timing{};
  /// The card runs in this process, so it takes no `server`.
  CardOptions card{};
};

/// Work in flight, whose buffer must be left alone, and alive. Destroying it waits for its end.
class [[nodiscard]] FlashRequest {
 public:
  FlashRequest(FlashRequest&& other) noexcept;
  FlashRequest& operator=(FlashRequest&& other) noexcept;
  ~FlashRequest();

  /// Whether wait() would not block.
  [[nodiscard]] bool ready() const;
  /// Throws IoError, JobError for a bad buffer, or TimeoutError. After either of the first two, any
  /// part of the work may have been done.
  void wait(Limit limit = {}) const;

 private:
  friend class Flash;
  explicit FlashRequest(std::unique_ptr<detail::DriveRequest> request);

  std::unique_ptr<detail::DriveRequest> request_;
};

/// Reads and writes end in any order, so wait for one before another that overlaps it. A buffer has
/// any alignment, and holds whole blocks.
class Flash {
 public:
  static constexpr std::size_t kBlockBytes = 4096;

  /// Creates the file, empty and for its owner alone, if there is none. All that it holds at first
  /// is durable. It stays locked until this and its requests are gone. Throws OpenError, IoError,
  /// or BusyError if another has it open.
  explicit Flash(const std::filesystem::path& file, const FlashOptions& options = {});
  Flash(Flash&& other) noexcept = default;
  Flash& operator=(Flash&& other) noexcept = default;
  ~Flash() = default;

  /// The file's size. That of a file from elsewhere need not be whole blocks.
  [[nodiscard]] std::uint64_t bytes() const;
  [[nodiscard]] std::uint64_t blocks() const { return (bytes() + kBlockBytes - 1) / kBlockBytes; }
  /// Waits for earlier requests. New blocks read as zeros, and have their room on the disk. Throws
  /// IoError, and then changes nothing.
  void resize(std::uint64_t blocks);

  /// Blocks from blocks() on are an IoError with ERANGE.
  FlashRequest read(std::uint64_t first_block, std::span<std::byte> into);
  FlashRequest write(std::uint64_t first_block, std::span<const std::byte> from);
  /// Waits for earlier requests, and puts all that they wrote beyond the reach of a power cut. If
  /// it fails, write those blocks again: they may read as new, but no later flush will save them.
  FlashRequest flush();

  /// Its card's modelled counts.
  [[nodiscard]] Statistics statistics() const;

 private:
  std::shared_ptr<detail::Drive> drive_;
};

}  // namespace caper
#pragma GCC visibility pop
