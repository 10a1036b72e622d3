/* The job of the exerciser, which calibrates and tests the model. It is not installed. */
#ifndef CAPER_AFU_EXERCISER_H
#define CAPER_AFU_EXERCISER_H

#include <caper/afu/job.h>

/* Issues one opcode for `count` whole lines, as fast as the PSL takes them. With read_cl_res or
 * read_cl_lck it instead adds 1 to the word at `address`, `count` times, each time atomically. */
struct __attribute__((aligned(128))) caper_exerciser_job {
  void* address; /* The start of a line. */
  uint64_t count;
  uint64_t stride; /* In bytes. */
  uint64_t opcode;
  uint64_t ordering;
  uint64_t pattern; /* Every word of a write. */
  uint64_t reserved_argument;
  uint64_t flags;

  uint64_t cycles; /* On the pins, from the first of those commands to the last response. */
  uint64_t sum;    /* Of the first word of each line read. */
  uint64_t lost;   /* Additions that had to be tried again. */
  uint64_t reserved_results[3];
  uint64_t fault_address;
  uint64_t status;
};

#endif
