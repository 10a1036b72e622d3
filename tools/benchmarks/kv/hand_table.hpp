// A table for the kv AFU that is laid out by hand, for the benchmarks and the tests.
#pragma once

#include <caper/afu/kv.h>

#include <caper/caper.hpp>
#include <cstring>
#include <random>

#include "afu/kv/isa/sip_hash.hpp"

namespace caper::bench {

/// All lies in one block, so that the cycles don't depend on where malloc puts things.
class KvTable {
 public:
  KvTable(unsigned bucket_bits, std::size_t bytes, unsigned link = 0)
      : pages_(bytes / sizeof(Page) + 1) {
    buckets_ = reinterpret_cast<caper_kv_node**>(take(sizeof(void*) << bucket_bits));
    job_.buckets = buckets_;
    job_.bucket_bits = bucket_bits;
    job_.link = link;
    std::ranges::copy(kSeed, job_.seed);
  }

  char* take(std::size_t bytes, std::size_t alignment = 16, std::size_t offset = 0) {
    const std::size_t start = (used_ + alignment - 1) / alignment * alignment + offset;
    used_ = start + bytes;
    if (used_ > pages_.size() * sizeof(Page)) throw std::length_error("the table's block is full");
    return reinterpret_cast<char*>(pages_.data()) + start;
  }

  char* keep(std::string_view bytes, std::size_t alignment = 1, std::size_t offset = 0) {
    char* copy = take(bytes.size(), alignment, offset);
    bytes.copy(copy, bytes.size());
    return copy;
  }

  static std::uint64_t hash_of(std::string_view key) {
    return kv::SipHash(kSeed).absorb(std::as_bytes(std::span(key))).finish();
  }
  [[nodiscard]] std::size_t bucket_of(std::uint64_t hash) const {
    return hash >> (64 - job_.bucket_bits);
  }

  /// At the head of its chain, with the value after the key.
  caper_kv_node& add(std::uint64_t hash, std::string_view key, std::string_view value) {
    auto* node = new (take(sizeof(caper_kv_node))) caper_kv_node{};
    keep(key);
    node->hash = hash;
    node->key_size = static_cast<std::uint32_t>(key.size());
    node->value_size = static_cast<std::uint32_t>(value.size());
    node->value = keep(value);
    node->next[job_.link] = std::exchange(buckets_[bucket_of(hash)], node);
    return *node;
  }

  std::span<caper_kv_lookup> take_lookups(std::size_t count, std::size_t offset = 0) {
    return {reinterpret_cast<caper_kv_lookup*>(take(count * sizeof(caper_kv_lookup), 128, offset)),
            count};
  }

  [[nodiscard]] caper_kv_job job(std::span<caper_kv_lookup> lookups) const {
    caper_kv_job job = job_;
    job.lookups = lookups.data();
    job.count = lookups.size();
    return job;
  }

  /// What the AFU does, on this thread.
  void look_up(caper_kv_lookup& lookup) const {
    const std::uint64_t hash = hash_of({static_cast<const char*>(lookup.key), lookup.key_size});
    const caper_kv_node* node = buckets_[bucket_of(hash)];
    while (node != nullptr && (node->hash != hash || node->key_size != lookup.key_size ||
                               std::memcmp(node + 1, lookup.key, lookup.key_size) != 0)) {
      node = node->next[job_.link];
    }
    lookup.value_size = node != nullptr ? node->value_size : 0;
    if (node == nullptr || lookup.value_size > lookup.capacity) {
      lookup.outcome = node == nullptr ? CAPER_KV_MISSING : CAPER_KV_TOO_LARGE;
    } else {
      lookup.outcome =
          node->value != nullptr || node->value_size == 0 ? CAPER_KV_DELIVERED : CAPER_KV_ELSEWHERE;
      if (node->value != nullptr) std::memcpy(lookup.buffer, node->value, node->value_size);
    }
  }

  [[nodiscard]] std::span<char> bytes() { return {reinterpret_cast<char*>(pages_.data()), used_}; }

 private:
  struct alignas(4096) Page {
    char bytes[4096];
  };

  static constexpr kv::HashSeed kSeed{0x0123'4567'89AB'CDEF, 0xFEDC'BA98'7654'3210};

  std::vector<Page> pages_;
  std::size_t used_ = 0;
  caper_kv_node** buckets_;
  caper_kv_job job_{};
};

/// Keys of 16 bytes and values of 32, in chains of one length. Each lookup is for a chain's last.
class EvenChains {
 public:
  EvenChains(unsigned bucket_bits, unsigned length, std::size_t lookups)
      : table_(bucket_bits,
               ((length * kNodeBytes + 8) << bucket_bits) + lookups * (32 + 2 * kLineBytes) + 4096),
        lookups_(table_.take_lookups(lookups)) {
    std::vector<std::string> lasts(std::size_t{1} << bucket_bits);
    std::vector<unsigned> lengths(lasts.size());
    for (std::uint64_t number = 1'000'000'000'000'000, left = lasts.size() * length; left != 0;
         ++number) {
      const std::string key = std::to_string(number);
      const std::uint64_t hash = KvTable::hash_of(key);
      unsigned& so_far = lengths[table_.bucket_of(hash)];
      if (so_far == length) continue;
      if (so_far++ == 0) lasts[table_.bucket_of(hash)] = key;
      table_.add(hash, key, key + key);
      // As malloc would.
      table_.take(16);
      --left;
    }
    std::mt19937_64 random(1);
    for (caper_kv_lookup& lookup : lookups_) {
      lookup = {table_.keep(lasts[random() % lasts.size()], kLineBytes),
                table_.take(32, kLineBytes),
                16,
                32,
                0,
                0};
    }
  }

  /// Modelled seconds for one job, on average, once the TLB is as warm as it gets.
  double seconds_on(const std::string& afu, const CardOptions& options, std::size_t batch,
                    std::size_t jobs) {
    Context context = Card(afu, options).attach();
    Queue queue(context);
    const auto run = [&](std::span<caper_kv_lookup> lookups) {
      if (queue.submit(table_.job(lookups)).get().found != lookups.size())
        throw std::runtime_error("a key was not found");
    };
    run(lookups_);
    const Statistics counts = context.measure([&] {
      for (std::size_t i = 0; i < jobs; ++i) run(lookups_.subspan(i * batch, batch));
    });
    return counts.seconds / static_cast<double>(jobs);
  }

  void look_up_here() const {
    for (caper_kv_lookup& lookup : lookups_) table_.look_up(lookup);
  }

 private:
  static constexpr std::size_t kLineBytes = 128;
  static constexpr std::size_t kNodeBytes = sizeof(caper_kv_node) + 16 + 32 + 16;

  KvTable table_;
  std::span<caper_kv_lookup> lookups_;
};

}  // namespace caper::bench
