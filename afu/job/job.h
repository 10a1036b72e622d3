/* What the jobs of Caper's own AFUs have in common. For C and C++.
 *
 * A job is one 128-byte line, aligned to 128: seven words of arguments, the flags, six words of
 * results, the fault address and the status. Set the status to CAPER_JOB_PENDING, then pass the
 * job's address as the WED or write it to the doorbell. Jobs run one at a time, in order. The AFU
 * writes the second half of the line once, after all of the job's other stores, with the status
 * last. The job and what it points to must stay alive until then, or until the AFU is freed.
 */
#ifndef CAPER_AFU_JOB_H
#define CAPER_AFU_JOB_H

#include <stdint.h>

/* 64-bit registers, for CXL_MMIO_BIG_ENDIAN. */
enum caper_job_register {
  CAPER_REGISTER_DOORBELL = 0x0, /* Write: the address of a job. */
  CAPER_REGISTER_FINISHED = 0x8  /* Read: jobs finished since attach. */
};

enum {
  CAPER_JOB_QUEUE_DEPTH = 16,   /* Jobs that may wait behind the running one. */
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
  CAPER_ERROR_TOO_MANY_JOBS = 2, /* The doorbell was rung with the queue full. */
  CAPER_ERROR_INTERRUPT = 3      /* The PSL refused the interrupt. */
};

/* The start of the error buffer, for cxl_errinfo_read. */
struct caper_error_record {
  uint64_t error;
  uint64_t job_address;
};

#endif
