#pragma once

#include <caper/kv.hpp>

#include "afu/kv/isa/sip_hash.hpp"
#include "host/libs/kv/epoch_reclaimer.hpp"

namespace caper::kv::detail {

/// A chained hash table that jobs read while one thread at a time changes it. Each change is one
/// store of a pointer, and what it cuts out stays whole for the jobs that may be on their way to
/// it.
///
/// It grows by building a table of twice the size through the nodes' other link, a few buckets with
/// each insertion. A job that was given the old table finds it as it stood at the switch, which
/// lies within that job's own time.
class Index {
 public:
  Index(const HashSeed& seed, EpochReclaimer& reclaimer);
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;
  ~Index();

  [[nodiscard]] std::uint64_t hash_of(std::string_view key) const {
    return SipHash(seed_).absorb(std::as_bytes(std::span(key))).finish();
  }
  /// For a job that has called EpochReclaimer::enter().
  [[nodiscard]] caper_kv_job job() const;

  [[nodiscard]] Node* find(std::uint64_t hash, std::string_view key) const {
    return *link_to(hash, key);
  }
  /// These give the node that they cut out, if any, for the caller to retire.
  Node* put(Owned<Node> node);
  Node* erase(std::uint64_t hash, std::string_view key);
  /// Retires every node.
  void clear();
  [[nodiscard]] Page scan(std::uint64_t cursor, std::size_t keys) const;

  // A large table misses the processor's caches, so a batch prefetches for later changes.
  void prefetch_bucket(std::uint64_t hash) const { __builtin_prefetch(&table_.bucket_of(hash)); }
  void prefetch_chain(std::uint64_t hash) const { __builtin_prefetch(table_.bucket_of(hash)); }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t buckets() const { return table_.size(); }
  /// Whether chains are getting long because an old job still follows the other link.
  [[nodiscard]] bool is_growth_blocked() const {
    return count_ > 2 * buckets() && reclaimer_.any_before(switched_at_);
  }

 private:
  struct Table {
    Table() = default;
    explicit Table(unsigned its_bits)
        : bits(its_bits), heads(own<Node*[]>(std::calloc(size(), sizeof(Node*)))) {}

    [[nodiscard]] std::size_t size() const { return std::size_t{1} << bits; }
    [[nodiscard]] std::size_t index_of(std::uint64_t hash) const { return hash >> (64 - bits); }
    [[nodiscard]] Node*& bucket_of(std::uint64_t hash) const { return heads[index_of(hash)]; }

    unsigned bits = 0;
    Owned<Node*[]> heads;
  };

  /// To the key's node, or the null that ends its chain.
  [[nodiscard]] Node** link_to(std::uint64_t hash, std::string_view key) const;
  void note_change(std::uint64_t hash);
  void grow_step();
  void split(std::size_t bucket);
  void replace_table(Table table);

  HashSeed seed_;
  EpochReclaimer& reclaimer_;
  Table table_;
  unsigned link_ = 0;
  std::uint64_t count_ = 0;
  /// While it grows: the next table, which has all that is in the buckets below `split_`.
  Table larger_;
  std::size_t split_ = 0;
  EpochReclaimer::Epoch switched_at_ = 0;
};

}  // namespace caper::kv::detail
