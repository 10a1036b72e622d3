#include "host/libs/kv/fetch.hpp"

#include <cstring>

namespace caper::kv::detail {
namespace {

/// Read side by side, unless one value is larger.
constexpr std::size_t kBytesInARead = std::size_t{1} << 20;

Node* node_for(const caper_kv_lookup& lookup, const Index& index) {
  const std::string_view key(static_cast<const char*>(lookup.key), lookup.key_size);
  return index.find(index.hash_of(key), key);
}

Position place_of_value(const Node& node) {
  return node.host_word + sizeof(RecordHeader) + node.key_size;
}

void deliver(caper_kv_lookup& lookup, const void* value) {
  if (lookup.value_size != 0) std::memcpy(lookup.buffer, value, lookup.value_size);
  lookup.outcome = CAPER_KV_DELIVERED;
}

/// The key may have changed since the AFU saw it, so that memory has the answer after all.
void answer_from_memory(caper_kv_lookup& lookup, const Node* node) {
  lookup.value_size = node != nullptr ? node->value_size : 0;
  if (node == nullptr) {
    lookup.outcome = CAPER_KV_MISSING;
  } else if (lookup.value_size > lookup.capacity) {
    lookup.outcome = CAPER_KV_TOO_LARGE;
  } else if (lookup.value_size == 0 || node->value != nullptr) {
    deliver(lookup, node->value);
  }
}

}  // namespace

std::uint64_t fetch_values(std::span<caper_kv_lookup> lookups, Contents& contents, const Log& log) {
  std::uint64_t fetched = 0;
  for (auto next = lookups.begin();;) {
    next = std::ranges::find(next, lookups.end(), CAPER_KV_ELSEWHERE, &caper_kv_lookup::outcome);
    if (next == lookups.end()) return fetched;

    std::vector<caper_kv_lookup*> batch;
    std::vector<Log::ReadRequest> requests;
    std::unique_lock lock(contents.mutex);
    for (std::size_t bytes = 0; caper_kv_lookup & lookup : std::span(next, lookups.end())) {
      if (lookup.outcome != CAPER_KV_ELSEWHERE) continue;
      const Node* node = node_for(lookup, contents.index);
      answer_from_memory(lookup, node);
      if (node == nullptr || lookup.outcome != CAPER_KV_ELSEWHERE) continue;
      batch.push_back(&lookup);
      requests.push_back({place_of_value(*node), node->value_size});
      bytes += node->value_size + kBlockBytes;
      if (bytes >= kBytesInARead) break;
    }
    lock.unlock();
    log.read(requests);

    lock.lock();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      // If compaction has moved it meanwhile, the next batch looks again.
      const std::optional<std::string_view>& value = requests[i].bytes;
      if (!value) continue;
      Node* node = node_for(*batch[i], contents.index);
      if (node != nullptr && node->value == nullptr && place_of_value(*node) == requests[i].at)
        contents.cache.offer(*node, *value);
      deliver(*batch[i], value->data());
      ++fetched;
    }
  }
}

}  // namespace caper::kv::detail
