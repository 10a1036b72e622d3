/* What the jobs of Caper's own AFUs have in common. For C and C++.
 *
 * A job is one 128-byte line, aligned to 128: seven words of arguments, the flags, six words of
 * results, the fault address and the status. Set the status to CAPER_JOB_PENDING, then pass the
 * job's address as the WED, write it to the doorbell, or put the job in the queue. Jobs begin in
 * order, and run one at a time unless the AFU says otherwise. The AFU writes the second half of the
 * line once, after all of the job's other stores, with the status last. The job and what it points
 * to must stay alive until then, or until the AFU is freed.
 *
 * The queue is an array of 2^n jobs in the program's memory, in which job number i has slot i
 * modulo 2^n. A slot may be used again once its status is set. Jobs at the doorbell go first.
 */
#ifndef CAPER_AFU_JOB_H
#define CAPER_AFU_JOB_H

#include <stdint.h>

/* 64-bit registers, for CXL_MMIO_BIG_ENDIAN. */
enum caper_job_register {
  CAPER_REGISTER_DOORBELL = 0x0,   /* Write: the address of a job. */
  CAPER_REGISTER_FINISHED = 0x8,   /* Read: jobs finished since attach. */
  CAPER_REGISTER_QUEUE = 0x10,     /* The queue's address plus n. A write empties the queue. */
  CAPER_REGISTER_QUEUE_TAIL = 0x18 /* Write: how many jobs have been put in it, modulo 2^32. */
};

enum {
  CAPER_JOB_QUEUE_DEPTH = 16,   /* Jobs that may wait at the doorbell. */
  CAPER_JOB_FLAG_INTERRUPT = 1, /* In `flags`: raise CAPER_JOB_INTERRUPT after the status. */
  CAPER_JOB_INTERRUPT = 1
};

enum caper_job_status {
  CAPER_JOB_PENDING = 0,
  CAPER_JOB_DONE = 1,
  CAPER_JOB_BAD_ADDRESS = 2, /* The AFU could not reach `fault_address`. The next job works. */
  CAPER_JOB_INVALID = 3,     /* An argument is out of range. */
  CAPER_JOB_FAILED = 4       /* The PSL refused the command for `fault_address`. */
};

/* The code of an AFU-error event. The AFU then stops until it is freed and attached again. */
enum caper_afu_error {
  CAPER_ERROR_BAD_JOB = 1,       /* The job is misaligned, unreadable or read-only. */
  CAPER_ERROR_TOO_MANY_JOBS = 2, /* More wait at the doorbell, or in the queue, than fit. */
  CAPER_ERROR_INTERRUPT = 3      /* The PSL refused the interrupt. */
};

/* The start of the error buffer, for cxl_errinfo_read. */
struct caper_error_record {
  uint64_t error;
  uint64_t job_address;
};

#endif
