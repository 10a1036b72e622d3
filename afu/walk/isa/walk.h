/* The job of the walk AFU. caper/afu/job.h says how to submit it. */
#ifndef CAPER_AFU_WALK_H
#define CAPER_AFU_WALK_H

#include <caper/afu/job.h>

/* Follows a singly linked list until a null link, and sums one unsigned field modulo 2^64.
 * Nodes and fields may have any alignment. Offsets count from where a link points, so they may be
 * negative for a link that points into the middle of a node. */
struct __attribute__((aligned(128))) caper_walk_job {
  const void* head;
  int64_t next_offset;
  int64_t value_offset;
  uint64_t value_size;            /* 1 to 8 bytes. */
  uint64_t node_limit;            /* Stop after this many nodes; 0 for no limit. */
  uint64_t reserved_arguments[2]; /* 0 */
  uint64_t flags;

  uint64_t count;
  uint64_t sum;
  const void* stopped_at; /* The first node not counted; null at the end of the list. */
  uint64_t reserved_results[3];
  uint64_t fault_address;
  uint64_t status;
};

#endif
