/* Gives the exerciser, or limits_afu.cpp, the jobs that its NAME=VALUE arguments describe. */
#include <libcxl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "afu/exerciser/isa/exerciser.h"

/* One for each line; the host counts in them between jobs if `shares` is set. */
struct __attribute__((aligned(128))) counter {
  uint64_t by_afu, by_host;
};
struct counter counters[1 << 19];
static struct caper_exerciser_job job;

static uint64_t value_of(char** arguments, const char* name, uint64_t value) {
  for (; *arguments != NULL; ++arguments) {
    if (strncmp(*arguments, name, strlen(name)) == 0) {
      value = strtoull(*arguments + strlen(name), NULL, 0);
    }
  }
  return value;
}

int main(int argc, char** argv) {
  (void)argc;
  char device[32];
  snprintf(device, sizeof device, "/dev/cxl/afu%d.0d", (int)value_of(argv, "card=", 0));
  struct cxl_afu_h* afu = cxl_afu_open_dev(device);
  if (afu == NULL || cxl_afu_attach(afu, 0) != 0 || cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN) != 0) {
    return 1;
  }
  const uint64_t count = value_of(argv, "count=", 2000);
  const uint64_t stride = value_of(argv, "stride=", 128);
  void* lines = counters;
  if (count * stride > sizeof counters) {
    lines = mmap(NULL, count * stride, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  for (uint64_t left = value_of(argv, "jobs=", 1); left != 0; --left) {
    job = (struct caper_exerciser_job){.address = lines,
                                       .count = count,
                                       .stride = stride,
                                       .opcode = value_of(argv, "opcode=", 0x0A00),
                                       .ordering = value_of(argv, "ordering=", 2),
                                       .pattern = value_of(argv, "lanes=", 128),
                                       .reserved_argument = value_of(argv, "compute=", 0),
                                       .flags = CAPER_JOB_FLAG_INTERRUPT};
    for (uint64_t i = 0; value_of(argv, "shares=", 0) && i < job.count; ++i) ++counters[i].by_host;
    struct cxl_event event;
    if (cxl_mmio_write64(afu, CAPER_REGISTER_DOORBELL, (uintptr_t)&job) != 0 ||
        cxl_read_event(afu, &event) != 0 || job.status != CAPER_JOB_DONE) {
      return 1;
    }
  }
  cxl_afu_free(afu);
  return 0;
}
