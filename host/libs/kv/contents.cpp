#include "host/libs/kv/contents.hpp"

#include <thread>

namespace caper::kv::detail {
namespace {

constexpr std::size_t kMostRetiredBytes = std::size_t{256} << 20;
constexpr std::size_t kPrefetchDistance = 8;

}  // namespace

std::vector<PreparedChange> Contents::prepare(std::span<const Change> changes) const {
  std::vector<PreparedChange> all(changes.size());
  for (PreparedChange* prepared = all.data(); const Change& change : changes) {
    if (change.key.size() > kMaxKeyBytes) refuse_size("key", change.key.size(), kMaxKeyBytes);
    if (change.value.size() > kMaxValueBytes)
      refuse_size("value", change.value.size(), kMaxValueBytes);
    prepared->hash = index.hash_of(change.key);
    if (change.kind == Change::Kind::Put) {
      prepared->node = cached_ ? make_node(prepared->hash, change.key, change.value.size())
                               : make_node_with_value(prepared->hash, change.key, change.value);
    }
    ++prepared;
  }
  return all;
}

void Contents::apply(std::span<Change> changes, std::span<PreparedChange> prepared) {
  reclaimer.sweep();
  const std::size_t count = changes.size();
  for (std::size_t i = 0; i < count; ++i) {
    if (i + 2 * kPrefetchDistance < count)
      index.prefetch_bucket(prepared[i + 2 * kPrefetchDistance].hash);
    if (i + kPrefetchDistance < count) index.prefetch_chain(prepared[i + kPrefetchDistance].hash);
    apply(changes[i], prepared[i]);
  }
}

void Contents::apply(Change& change, PreparedChange& prepared) {
  Node* old = nullptr;
  if (change.kind == Change::Kind::Put) {
    data_bytes_ += data_bytes_of(*prepared.node);
    if (cached_) cache.offer(*prepared.node, change.value);
    old = index.put(std::move(prepared.node));
  } else if (change.kind == Change::Kind::Erase) {
    old = index.erase(prepared.hash, change.key);
  } else {
    cache.clear();
    index.clear();
    data_bytes_ = 0;
  }
  change.existed = old != nullptr;
  if (old == nullptr) return;
  data_bytes_ -= data_bytes_of(*old);
  if (cached_) cache.evict(*old);
  const std::size_t bytes = sizeof(Node) + (cached_ ? old->key_size : data_bytes_of(*old));
  reclaimer.retire(Owned<void>(old), bytes);
}

void Contents::wait_for_readers() {
  for (;;) {
    {
      const std::lock_guard lock(mutex);
      reclaimer.sweep();
      if (reclaimer.retired_bytes() <= kMostRetiredBytes && !index.is_growth_blocked()) return;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

}  // namespace caper::kv::detail
