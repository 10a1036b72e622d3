#pragma once

#include "host/libs/kv/log/log.hpp"

namespace caper::kv::detail {

/// How much room a log may take, and when to compact it, given the size of its live records.
class CompactionPolicy {
 public:
  /// Compaction reads this much for each byte written or made dead, while it is due. So even a log
  /// whose start is all live grows by only an eighth of that before dead records are reached.
  static constexpr std::uint64_t kPace = 4;

  CompactionPolicy(const Log& log, std::uint64_t live_bytes)
      : log_(log), segment_(log.segment_bytes()), live_(live_bytes) {}

  [[nodiscard]] std::uint64_t dead_bytes() const { return log_.end() - log_.start() - live_; }
  /// The second term is for a log that is short but lies at the far end of the file.
  [[nodiscard]] bool compaction_is_due() const {
    return dead_bytes() > live_ / 5 * 3 + 8 * segment_ ||
           log_.file_bytes() > live_ / 10 * 19 + 28 * segment_;
  }
  /// No write returns while this holds.
  [[nodiscard]] bool file_is_too_long() const {
    return log_.file_bytes() > 2 * live_ + 32 * segment_;
  }
  /// How much to read for one commit, so that what it moves fits in what erasures leave free.
  [[nodiscard]] std::uint64_t step_bytes() const {
    return std::min<std::uint64_t>(2 + share(128), 64) * segment_;
  }
  /// The dead bytes for which a put on a full disk has the whole log compacted.
  [[nodiscard]] std::uint64_t full_pass_threshold() const { return (1 + share(128)) * segment_; }

  // In segments. On a full disk, puts leave room for erasures, and those for compaction.
  [[nodiscard]] std::uint64_t spare_after_puts() const { return 8 + share(32); }
  [[nodiscard]] std::uint64_t spare_after_erasures() const { return spare_after_puts() / 2; }
  [[nodiscard]] std::uint64_t growth() const { return 2 + share(32); }

 private:
  [[nodiscard]] std::uint64_t share(std::uint64_t parts) const { return live_ / segment_ / parts; }

  const Log& log_;
  std::uint64_t segment_;
  std::uint64_t live_;
};

}  // namespace caper::kv::detail
