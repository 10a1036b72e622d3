#pragma once

#include "host/libs/kv/log/log.hpp"

namespace caper::kv::detail {

/// Goes through the log's records from its start, checking every block on the way.
class RecordReader {
 public:
  explicit RecordReader(const Log& log) : log_(log), at_(log.start()) {}

  /// False at the end.
  bool next();
  [[nodiscard]] const RecordHeader& header() const { return header_; }
  [[nodiscard]] std::string_view key() const { return key_; }
  [[nodiscard]] Position record_start() const { return record_end_ - record_bytes(header_); }
  [[nodiscard]] Position record_end() const { return record_end_; }
  /// At most once for a record.
  void append_value_to(std::string& bytes);

 private:
  const Block& block();
  /// Passes over them if `into` is null.
  void take(std::size_t size, char* into);

  const Log& log_;
  Position at_;
  Position record_end_ = at_;
  RecordHeader header_{};
  std::string key_;
  std::vector<Block> blocks_;
  std::uint64_t first_block_ = 0;
  const Block* checked_ = nullptr;
};

}  // namespace caper::kv::detail
