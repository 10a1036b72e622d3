/* The job of the memcopy AFU. caper/afu/job.h says how to submit it. */
#ifndef CAPER_AFU_MEMCOPY_H
#define CAPER_AFU_MEMCOPY_H

#include <caper/afu/job.h>

/* Like memcpy: any alignment and length, and the two ranges must not overlap. No byte outside the
 * destination is written. After a fault, any part of the destination may have been. */
struct __attribute__((aligned(128))) caper_memcopy_job {
  const void* source;
  void* destination;
  uint64_t length;
  uint64_t reserved_arguments[4]; /* 0 */
  uint64_t flags;

  uint64_t reserved_results[6];
  uint64_t fault_address;
  uint64_t status;
};

#endif
