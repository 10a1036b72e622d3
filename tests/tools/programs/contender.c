// The host and the exerciser both add to one counter, each at its own pace.
#include <libcxl.h>
#include <unistd.h>
#include "afu/exerciser/isa/exerciser.h"

enum { kRounds = 10, kAdditions = 50, kReadClRes = 0x0A67 };

_Alignas(128) uint64_t counter[16];
static struct caper_exerciser_job job;

int main(void) {
  struct cxl_afu_h* afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  if (afu == NULL || cxl_afu_attach(afu, 0) != 0 || cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN) != 0) {
    return 9;
  }
  uint64_t expected = 0;
  for (int round = 0; round < kRounds; ++round) {
    job =
        (struct caper_exerciser_job){.address = counter, .count = kAdditions, .opcode = kReadClRes};
    cxl_mmio_write64(afu, CAPER_REGISTER_DOORBELL, (uintptr_t)&job);
    expected += kAdditions;
    do {
      __atomic_add_fetch(counter, 1, __ATOMIC_SEQ_CST);
      ++expected;
      usleep(50);
    } while (__atomic_load_n(&job.status, __ATOMIC_ACQUIRE) == 0);
    // So that there is a snoop in every round, however the threads have run.
    __atomic_add_fetch(counter, 1, __ATOMIC_SEQ_CST);
    ++expected;
  }
  cxl_afu_free(afu);
  return counter[0] != expected;
}
