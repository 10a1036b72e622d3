#include "host/libs/kv/index.hpp"

namespace caper::kv::detail {
namespace {

constexpr unsigned kFirstBits = 4;
/// At least. A bucket costs 8 bytes, and each further node of a chain a trip over the link.
constexpr std::size_t kBucketsForAKey = 2;
/// Growth is over long before the next is due, and no insertion waits for more than these.
constexpr std::size_t kSplitsForAnInsertion = 128;
/// A cursor is the top of a hash, which means the same in a table of any size.
constexpr unsigned kCursorBits = CAPER_KV_MOST_BUCKET_BITS;
constexpr std::size_t kEmptyBucketsForAKey = 16;

}  // namespace

Index::Index(const HashSeed& seed, EpochReclaimer& reclaimer)
    : seed_(seed), reclaimer_(reclaimer), table_(kFirstBits) {}

Index::~Index() {
  for (Node* node : std::span(table_.heads.get(), table_.size())) {
    while (node != nullptr) std::free(std::exchange(node, node->next[link_]));
  }
}

caper_kv_job Index::job() const {
  caper_kv_job job{};
  job.buckets = table_.heads.get();
  job.bucket_bits = table_.bits;
  job.link = link_;
  std::ranges::copy(seed_, job.seed);
  return job;
}

Node** Index::link_to(std::uint64_t hash, std::string_view key) const {
  Node** link = &table_.bucket_of(hash);
  while (*link != nullptr && ((*link)->hash != hash || key_of(**link) != key)) {
    link = &(*link)->next[link_];
  }
  return link;
}

Node* Index::put(Owned<Node> node) {
  const std::uint64_t hash = node->hash;
  Node** const link = link_to(hash, key_of(*node));
  Node* const old = *link;
  node->next[link_] = old != nullptr ? old->next[link_] : nullptr;
  publish(*link, node.release());
  note_change(hash);
  if (old == nullptr && ++count_ > table_.size() / kBucketsForAKey) grow_step();
  return old;
}

Node* Index::erase(std::uint64_t hash, std::string_view key) {
  Node** const link = link_to(hash, key);
  Node* const old = *link;
  if (old == nullptr) return nullptr;
  publish(*link, old->next[link_]);
  note_change(hash);
  --count_;
  return old;
}

void Index::clear() {
  Table empty(kFirstBits);
  for (Node* node : std::span(table_.heads.get(), table_.size())) {
    while (node != nullptr) {
      const std::size_t bytes = sizeof(Node) + data_bytes_of(*node);
      reclaimer_.retire(Owned<void>(std::exchange(node, node->next[link_])), bytes);
    }
  }
  count_ = 0;
  replace_table(std::move(empty));
}

Page Index::scan(std::uint64_t cursor, std::size_t keys) const {
  Page page;
  if (cursor >> kCursorBits != 0) return page;
  const unsigned spare_bits = kCursorBits - table_.bits;
  keys = std::clamp<std::size_t>(keys, 1, table_.size() + count_);
  std::size_t bucket = cursor >> spare_bits;
  const std::size_t end = std::min(table_.size(), bucket + keys * kEmptyBucketsForAKey);
  for (; bucket < end && page.keys.size() < keys; ++bucket) {
    for (const Node* node = table_.heads[bucket]; node != nullptr; node = node->next[link_]) {
      // After a clear, a cursor may lie within a bucket.
      if (node->hash >> (64 - kCursorBits) >= cursor) page.keys.emplace_back(key_of(*node));
    }
  }
  page.cursor = bucket % table_.size() << spare_bits;
  return page;
}

void Index::note_change(std::uint64_t hash) {
  if (table_.index_of(hash) < split_) split(table_.index_of(hash));
}

void Index::grow_step() {
  if (!larger_.heads) {
    if (reclaimer_.any_before(switched_at_)) return;
    try {
      larger_ = Table(table_.bits + 1);
    } catch (const std::bad_alloc&) {
      return;  // Longer chains are no reason to fail a write that is durable already.
    }
  }
  const std::size_t end = std::min(split_ + kSplitsForAnInsertion, table_.size());
  const auto heads = std::span(table_.heads.get(), end).subspan(split_);
  for (const Node* head : heads) __builtin_prefetch(head);
  for (const Node* head : heads) __builtin_prefetch(head != nullptr ? head->next[link_] : nullptr);
  while (split_ < end) split(split_++);
  if (split_ < table_.size()) return;
  link_ ^= 1;
  switched_at_ = reclaimer_.next_epoch();
  replace_table(std::move(larger_));
}

void Index::split(std::size_t bucket) {
  larger_.heads[2 * bucket] = larger_.heads[2 * bucket + 1] = nullptr;
  for (Node* node = table_.heads[bucket]; node != nullptr; node = node->next[link_]) {
    publish(node->next[link_ ^ 1], std::exchange(larger_.bucket_of(node->hash), node));
  }
}

void Index::replace_table(Table table) {
  std::swap(table_, table);
  larger_ = {};
  split_ = 0;
  reclaimer_.retire(Owned<void>(table.heads.release()), table.size() * sizeof(Node*));
}

}  // namespace caper::kv::detail
