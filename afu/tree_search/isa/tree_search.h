/* The job of the tree-search AFU. caper/afu/job.h says how to submit it. */
#ifndef CAPER_AFU_TREE_SEARCH_H
#define CAPER_AFU_TREE_SEARCH_H

#include <caper/afu/job.h>

/* Looks keys up in a binary search tree, 32 at a time. Smaller keys are to the left. Nodes and
 * fields may have any alignment, and offsets count from where a link points. After a fault, any of
 * `found` may have been written. */
struct __attribute__((aligned(128))) caper_tree_search_job {
  const void* root;
  const void* keys;   /* `count` of them, each of `key_size` bytes. */
  const void** found; /* For each key, its node or null. */
  uint64_t count;
  int32_t left_offset;
  int32_t right_offset;
  int32_t key_offset;
  uint16_t key_size;    /* 1 to 8 bytes. */
  uint16_t key_signed;  /* 0 or 1. */
  uint64_t depth_limit; /* A search of more nodes than this makes the job invalid; 0 for none. */
  uint64_t flags;

  uint64_t hits;
  uint64_t nodes_visited;
  uint64_t reserved_results[4];
  uint64_t fault_address;
  uint64_t status;
};

#endif
