#include "host/libs/kv/value_cache.hpp"

namespace caper::kv::detail {

void ValueCache::offer(Node& node, std::string_view value) {
  // A value that pushed out most of the others would cost more than it saved.
  if (value.empty() || cost_of(node) > capacity_ / 4) return;
  while (bytes_ + cost_of(node) > capacity_) evict(*entries_.front().node);
  void* const block = std::malloc(sizeof(Entry) + value.size());
  if (block == nullptr) return;
  auto* const entry = new (block) Entry;
  entry->node = &node;
  value.copy(reinterpret_cast<char*>(entry + 1), value.size());
  entries_.push_back(*entry);
  bytes_ += cost_of(node);
  publish(node.value, entry + 1);
}

void ValueCache::evict(Node& node) {
  if (node.value == nullptr) return;
  Entry* const entry = static_cast<Entry*>(const_cast<void*>(node.value)) - 1;
  publish(node.value, nullptr);
  entries_.erase(entries_.iterator_to(*entry));
  bytes_ -= cost_of(node);
  reclaimer_.retire(Owned<void>(entry), cost_of(node));
}

void ValueCache::clear() {
  while (!entries_.empty()) evict(*entries_.front().node);
}

}  // namespace caper::kv::detail
