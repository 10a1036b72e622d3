// The host program of dma_copy_afu.sv, an AFU with the ports of CAPI 2.0.
#include <libcxl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { kBlockBytes = 512, kBlocks = 40 };

static _Alignas(kBlockBytes) unsigned char source[kBlocks * kBlockBytes];
static _Alignas(kBlockBytes) unsigned char destination[sizeof source];
static _Alignas(128) uint64_t job[16];

int main(void) {
  for (size_t i = 0; i < sizeof source; ++i) source[i] = (unsigned char)(i % 251);
  job[0] = (uintptr_t)source;
  job[1] = (uintptr_t)destination;
  job[2] = kBlocks;

  struct cxl_afu_h* afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  struct cxl_event event;
  if (afu == NULL || cxl_afu_attach(afu, (uintptr_t)job) != 0 || cxl_read_event(afu, &event) != 0) {
    perror("dma_copy");
    return 1;
  }
  const int is_right = event.header.type == CXL_EVENT_AFU_INTERRUPT &&
                       memcmp(source, destination, sizeof source) == 0;
  printf("the AFU copied %zu bytes by DMA: %s\n", sizeof source, is_right ? "correct" : "WRONG");
  cxl_afu_free(afu);
  return is_right ? 0 : 1;
}
