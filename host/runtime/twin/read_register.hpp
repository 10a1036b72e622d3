#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>

namespace caper::runtime::twin {

/// A register that the program reads after jobs, perhaps to learn that they are over.
class ReadRegister {
 public:
  /// For each read, with the reference's answer.
  void note(std::uint64_t value) {
    reference_value = value;
    if (std::ranges::count(values_, value) != 0) return;
    if (values_.size() == kKeptValues) values_.pop_front();
    values_.push_back(value);
  }
  void note_while_busy(std::uint64_t value) { busy_value_ = value; }

  /// At the first read after a job of the twin's, before note().
  void classify(std::uint64_t value, bool twin_knows_all) {
    const bool has_changed = busy_value_.value_or(value) != value;
    // Otherwise the jobs that the twin missed would explain a difference.
    const bool is_comparable = std::ranges::count(values_, value) != 0 || twin_knows_all;
    if (values_.empty() ? twin_knows_all : has_changed && is_comparable) {
      kind_ = Kind::Status;
    } else if (has_changed && value - 1 == busy_value_) {
      kind_ = Kind::Counter;
      count_before_ = twin_value;
    }
  }
  /// If the twin's value may mean that it has not finished, what the program should get instead of
  /// the reference's.
  [[nodiscard]] std::optional<std::uint64_t> unfinished(std::uint64_t value) const {
    if (kind_ == Kind::Status && twin_value != value) return twin_value;
    if (kind_ == Kind::Counter && twin_value == count_before_) return value - 1;
    return std::nullopt;
  }
  void settle() { kind_ = Kind::Other; }
  /// Whether the program has so far had only values of the twin's that differ.
  [[nodiscard]] bool is_unmatched() const { return kind_ == Kind::Status; }

  std::uint64_t twin_value = 0;
  std::uint64_t reference_value = 0;
  /// Read from the twin ahead of the program. A read may clear a bit, so none can be dropped.
  std::optional<std::uint64_t> read_ahead;
  unsigned reads = 0;  ///< Since the twin's last job.

 private:
  enum class Kind : std::uint8_t { Other, Status, Counter };
  // Busy, done, acknowledged and failed.
  static constexpr std::size_t kKeptValues = 4;

  std::deque<std::uint64_t> values_;
  std::optional<std::uint64_t> busy_value_;
  std::uint64_t count_before_ = 0;
  Kind kind_ = Kind::Other;
};

}  // namespace caper::runtime::twin
