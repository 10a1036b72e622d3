#include "host/libs/kv/live_records.hpp"

#include "host/libs/kv/log/record_reader.hpp"

namespace caper::kv::detail {
namespace {

struct Candidate {
  std::uint64_t hash = 0;
  Position at = 0;
  std::string record;
  std::size_t key_size = 0;
};

}  // namespace

LiveRecords find_live_records(const Log& log, const Index& index, std::uint64_t bytes) {
  const auto live_node = [&index](std::uint64_t hash, std::string_view key, Position record) {
    Node* node = index.find(hash, key);
    return node != nullptr && node->host_word == record ? node : nullptr;
  };
  LiveRecords live_records{{}, {}, log.start()};
  RecordReader reader(log);
  // Asking the index for several at once hides its misses in the processor's caches.
  std::array<Candidate, 32> candidates;
  for (std::size_t count = candidates.size(); count == candidates.size();) {
    for (count = 0;
         count < candidates.size() && reader.record_end() < log.start() + bytes && reader.next();) {
      const std::uint64_t hash = index.hash_of(reader.key());
      const bool is_large = reader.header().value_size > kPayloadBytes;
      if (is_large && live_node(hash, reader.key(), reader.record_start()) == nullptr) continue;
      Candidate& candidate = candidates[count++];
      candidate.hash = hash;
      candidate.at = reader.record_start();
      candidate.key_size = reader.key().size();
      reader.append_value_to(
          candidate.record.assign(text_of(reader.header())).append(reader.key()));
      index.prefetch_bucket(hash);
    }
    for (std::size_t i = 0; i < count; ++i) index.prefetch_chain(candidates[i].hash);
    for (const auto& [hash, at, record, key_size] : std::span(candidates).first(count)) {
      Node* node =
          live_node(hash, std::string_view(record).substr(sizeof(RecordHeader), key_size), at);
      if (node == nullptr) continue;
      live_records.offsets.emplace_back(node, live_records.records.size());
      live_records.records += record;
    }
  }
  live_records.start = reader.record_end();
  return live_records;
}

}  // namespace caper::kv::detail
