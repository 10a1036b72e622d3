// Reading the log, and adding to it.
#include "host/libs/kv/log/log.hpp"

#include <fmt/core.h>

#include <cstring>

namespace caper::kv::detail {
namespace {

constexpr std::size_t kMostStagedBlocks = 256;

}  // namespace

void Log::report_damage(std::uint64_t block, const char* what) const {
  Block unread;
  std::vector<Device::Extent> place;
  segments_.locate(block, {&unread, 1}, place);
  throw CorruptionError(device_.name(),
                        fmt::format("the block at byte {} {}",
                                    place.empty() ? 0 : place[0].first_block * kBlockBytes, what));
}

void Log::check(const Block& block, std::uint64_t number) const {
  if (!block.is_valid(salt_, number)) report_damage(number, "is damaged");
}

void Log::read_blocks(std::uint64_t first, std::uint64_t most, std::vector<Block>& blocks) const {
  blocks.resize(std::min(most, segments_.blocks_left_after(first) + 1));
  device_.read({{{segments_.file_block_of(first), std::as_writable_bytes(std::span(blocks))}}});
}

// No lock keeps a segment from being used again during the read. Its blocks then have other
// numbers.
void Log::read(std::span<ReadRequest> requests) const {
  const auto is_gone = [this](const ReadRequest& request) {
    return segments_.has_dropped(request.at / kPayloadBytes);
  };
  std::vector<Device::Extent> extents;
  for (ReadRequest& request : requests) {
    request.blocks.resize(divide_up(request.at % kPayloadBytes + request.size, kPayloadBytes));
    if (!segments_.locate(request.at / kPayloadBytes, request.blocks, extents)) request.blocks = {};
  }
  try {
    device_.read(extents);
  } catch (const IoError& error) {
    if (error.code() == ERANGE && std::ranges::any_of(requests, is_gone)) return;
    throw;
  }
  for (ReadRequest& request : requests) {
    if (request.blocks.empty()) continue;
    try {
      char* const joined = request.blocks.front().payload.data();
      const std::uint64_t first = request.at / kPayloadBytes;
      for (std::size_t i = 0; i < request.blocks.size(); ++i) {
        check(request.blocks[i], first + i);
        std::memmove(joined + i * kPayloadBytes, request.blocks[i].payload.data(), kPayloadBytes);
      }
      request.bytes = {joined + request.at % kPayloadBytes, request.size};
    } catch (const CorruptionError&) {
      if (!is_gone(request)) throw;
    }
  }
}

void Log::resize(std::uint64_t segments) {
  if (segments > UINT32_MAX)
    throw DiskFullError(device_.name(), "it has as many segments as its format allows", EFBIG);
  device_.resize(segments_.file_blocks_for(segments));
  segments_.resize(segments);
}

void Log::make_room(std::uint64_t bytes, std::uint64_t spare, std::uint64_t extra) {
  const std::uint64_t size = segments_.blocks_in_one();
  const std::uint64_t blocks = std::max<std::uint64_t>(divide_up(bytes, kPayloadBytes), 1);
  const std::uint64_t needed =
      segments_.used() + (bounds_.end_block % size + blocks) / size + spare;
  if (needed <= segments_.in_file()) return;
  try {
    resize(needed + extra);
  } catch (const DiskFullError&) {
    resize(needed);
  }
}

void Log::trim(std::uint64_t spare, std::uint64_t worth) {
  const std::uint64_t kept = std::max(segments_.highest_used() + 1, segments_.used() + spare);
  if (kept + worth < segments_.in_file()) resize(kept);
}

void Log::begin_block() {
  if (staged_.size() == kMostStagedBlocks) write_staged(false);
  Block& block = staged_.emplace_back();
  block.number = next_block_++;
  block.commit = commit_;
  block.next_segment = segments_.blocks_left_after(block.number) == 0 ? segments_.extend() : 0;
  block.used = 0;
  block.flags = block.number == bounds_.end_block ? Block::kBeginsCommit : 0;
}

Position Log::append(std::string_view bytes) {
  const Position first =
      staged_.empty() ? end() : (next_block_ - 1) * kPayloadBytes + staged_.back().used;
  while (!bytes.empty()) {
    if (staged_.empty() || staged_.back().used == kPayloadBytes) begin_block();
    Block& block = staged_.back();
    const std::size_t size = bytes.copy(&block.payload[block.used], kPayloadBytes - block.used);
    block.used = static_cast<std::uint16_t>(block.used + size);
    bytes.remove_prefix(size);
  }
  return first;
}

void Log::write_staged(bool then_flush) {
  for (Block& block : staged_) {
    std::fill(block.payload.begin() + block.used, block.payload.end(), 0);
    block.checksum = block.computed_checksum(salt_);
  }
  std::vector<Device::Extent> extents;
  segments_.locate(next_block_ - staged_.size(), staged_, extents);
  device_.write(extents, then_flush);
  staged_.clear();
}

void Log::commit(Position start) {
  if (!staged_.empty()) staged_.back().flags |= Block::kEndsCommit;
  write_staged(true);
  ++commit_;
  bounds_ = {start, next_block_};
}

void Log::roll_back() {
  alignas(Block) std::array<std::byte, kBlockBytes> zeros{};
  device_.write({{{segments_.file_block_of(bounds_.end_block), zeros}}}, false);
  headers_.write_newest_again();
  device_.flush();
}

// It is not flushed: until the next commit does that, recovery finds this one by its checksums.
void Log::write_header() {
  // The flush just before has made the last header durable, and no recovery will look before it.
  segments_.drop_before(headers_.newest().bounds.start / kPayloadBytes);
  headers_.write(bounds_, segments_.segment_of(bounds_.start / kPayloadBytes));
}

void Log::sync_headers() {
  for (device_.flush(); !headers_.both_have(bounds_); device_.flush()) write_header();
  segments_.drop_before(bounds_.start / kPayloadBytes);
}

}  // namespace caper::kv::detail
