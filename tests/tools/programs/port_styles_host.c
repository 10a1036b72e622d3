/* Drives tests/afus/axi_port_styles.sv, and prints what comes back. */
#include <libcxl.h>
#include <stdint.h>
#include <stdio.h>

#include "afu/abi/stream.h"

static uint32_t words[4] = {1000};
static struct {
  uint8_t small;
  uint32_t large;
} given[2] = {{5, 0xABCDE}, {9, 0x12345}};
static struct {
  uint32_t large;
  uint8_t small;
} taken[2];

static void submit(struct cxl_afu_h* afu, unsigned stream, void* buffer, size_t bytes) {
  cxl_mmio_write64(afu, CAPER_STREAM(stream) + CAPER_STREAM_ADDRESS, (uintptr_t)buffer);
  cxl_mmio_write64(afu, CAPER_STREAM(stream) + CAPER_STREAM_SUBMIT, bytes);
}

int main(void) {
  struct cxl_afu_h* afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  if (afu == NULL || cxl_afu_attach(afu, 0) != 0 || cxl_mmio_map(afu, CXL_MMIO_HOST_ENDIAN) != 0)
    return 1;
  struct cxl_event event;
  cxl_mmio_write64(afu, 0, (uintptr_t)words);
  if (cxl_read_event(afu, &event) != 0 || event.header.type != CXL_EVENT_AFU_INTERRUPT) return 1;
  submit(afu, 0, given, sizeof given);
  submit(afu, 1, taken, sizeof taken);
  for (uint64_t result = 0; result == 0;) {
    if (cxl_mmio_read64(afu, CAPER_STREAM(1) + CAPER_STREAM_RESULT, &result) != 0) return 1;
  }
  printf("%u %x %x %x %x\n", words[2], taken[0].small, taken[0].large, taken[1].small,
         taken[1].large);
  cxl_afu_free(afu);
  return 0;
}
