// The host side of an AFU of your own, which `caper run` builds from its source.
//
//   caper run --afu square_afu.sv -- ./square
#include <caper/afu/job.h>
#include <inttypes.h>
#include <libcxl.h>
#include <stdio.h>

struct __attribute__((aligned(128))) square_job {
  const uint64_t* number;
  uint64_t other_arguments[6], flags;
  uint64_t square;
  uint64_t other_results[5], fault_address, status;
};

int main(void) {
  const uint64_t number = 123456789;
  struct square_job job = {.number = &number, .flags = CAPER_JOB_FLAG_INTERRUPT};
  struct cxl_event event;
  struct cxl_afu_h* afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  if (afu == NULL || cxl_afu_attach(afu, (uintptr_t)&job) != 0 ||
      cxl_read_event(afu, &event) != 0) {
    perror("square");
    return 1;
  }
  cxl_afu_free(afu);

  const int right = job.status == CAPER_JOB_DONE && job.square == number * number;
  printf("%" PRIu64 " squared is %" PRIu64 ": %s\n", number, job.square,
         right ? "correct" : "WRONG");
  return right ? 0 : 1;
}
