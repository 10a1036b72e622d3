#include "host/libs/kv/log/record_reader.hpp"

#include <cstring>

namespace caper::kv::detail {

const Block& RecordReader::block() {
  const std::uint64_t number = at_ / kPayloadBytes;
  if (checked_ != nullptr && checked_->number == number) return *checked_;
  if (number - first_block_ >= blocks_.size()) {
    log_.read_blocks(first_block_ = number, log_.end() / kPayloadBytes - number, blocks_);
  }
  log_.check(blocks_[number - first_block_], number);
  return *(checked_ = &blocks_[number - first_block_]);
}

void RecordReader::take(std::size_t size, char* into) {
  while (size != 0) {
    const std::size_t offset = at_ % kPayloadBytes;
    if (at_ == log_.end() || offset >= block().used)
      log_.report_damage((at_ - 1) / kPayloadBytes, "ends in the middle of a record");
    const std::size_t part = std::min(size, block().used - offset);
    if (into != nullptr)
      std::memcpy(std::exchange(into, into + part), &block().payload[offset], part);
    at_ += part;
    size -= part;
  }
}

bool RecordReader::next() {
  take(record_end_ - at_, nullptr);
  while (at_ != log_.end() && at_ % kPayloadBytes >= block().used) {
    at_ = (at_ / kPayloadBytes + 1) * kPayloadBytes;
  }
  const Position start = record_end_ = at_;
  if (at_ == log_.end()) return false;
  take(sizeof header_, reinterpret_cast<char*>(&header_));
  if (header_.kind < RecordHeader::kPut || header_.kind > RecordHeader::kClear ||
      header_.key_size > kMaxKeyBytes || header_.value_size > kMaxValueBytes) {
    log_.report_damage(start / kPayloadBytes, "has a record that makes no sense");
  }
  key_.resize(header_.key_size);
  take(key_.size(), key_.data());
  record_end_ = start + record_bytes(header_);
  return true;
}

void RecordReader::append_value_to(std::string& bytes) {
  bytes.resize(bytes.size() + header_.value_size);
  take(header_.value_size, bytes.data() + bytes.size() - header_.value_size);
}

}  // namespace caper::kv::detail
