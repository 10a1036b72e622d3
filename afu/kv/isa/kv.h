/* The job of the kv AFU, and the hash table that it reads. caper/afu/job.h says how to submit it.
 * Programs use caper/kv.hpp; this is for writing an AFU that takes kv's place. */
#ifndef CAPER_AFU_KV_H
#define CAPER_AFU_KV_H

#include <caper/afu/job.h>

/* Aligned to 16, and followed by its key. While a job runs, the program may store to `next`,
 * `value` and `host_word`, each in one step. All that the AFU can reach stays alive and is
 * otherwise unchanged. */
struct caper_kv_node {
  struct caper_kv_node*
      next[2]; /* A table uses one, and the table that will succeed it the other. */
  uint64_t hash;
  uint32_t key_size;
  uint32_t value_size;
  /* Null if the value is not in memory. Only one that lies right after the key is as old as the
   * node; any other has to be read after this pointer. */
  const void* value;
  uint64_t host_word; /* Means nothing to the AFU. */
};

enum caper_kv_outcome {
  CAPER_KV_MISSING = 0,
  CAPER_KV_DELIVERED = 1, /* As an empty value always is. No byte beyond the value is written. */
  CAPER_KV_TOO_LARGE = 2, /* For the buffer, which is left alone. */
  CAPER_KV_ELSEWHERE = 3  /* It would fit, but it is not in memory. */
};

/* The AFU sets the last two members, and may store the others again as it read them. Keys and
 * buffers may have any alignment, and one of no bytes any address. */
struct __attribute__((aligned(32))) caper_kv_lookup {
  const void* key;
  void* buffer;
  uint32_t key_size;
  uint32_t capacity;
  uint32_t value_size; /* 0 for a missing key. */
  uint32_t outcome;
};

enum {
  CAPER_KV_DEVICE = 0x0005, /* The device ID that caper::kv looks for. */
  CAPER_KV_MOST_BUCKET_BITS = 40
};

/* Looks keys up in a chained hash table, 32 at a time. A key's hash is its SipHash-1-3 under
 * `seed`, and the top `bucket_bits` of that choose its bucket. After a fault, any of the lookups
 * and their buffers may have been written. The job is invalid if `lookups` or `buckets` is
 * misaligned. */
struct __attribute__((aligned(128))) caper_kv_job {
  struct caper_kv_lookup* lookups;
  uint64_t count;
  struct caper_kv_node* const* buckets;
  uint64_t bucket_bits; /* 1 to CAPER_KV_MOST_BUCKET_BITS. */
  uint64_t link;        /* Which of `next` to follow: 0 or 1. */
  uint64_t seed[2];
  uint64_t flags;

  uint64_t found;
  uint64_t nodes_visited;
  uint64_t reserved_results[4];
  uint64_t fault_address;
  uint64_t status;
};

#endif
