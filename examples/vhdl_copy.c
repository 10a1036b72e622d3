// The host of vhdl_copy.vhd. It copies as many lines of 128 bytes as its argument says, or 1,000.
#include <libcxl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONTROL = 0x00, LINES = 0x04, SOURCE = 0x08, DESTINATION = 0x10, LINE_BYTES = 128 };

int main(int argc, char** argv) {
  const uint32_t lines = argc > 1 ? (uint32_t)strtoul(argv[1], NULL, 10) : 1000;
  const size_t bytes = (size_t)lines * LINE_BYTES;
  unsigned char* from = aligned_alloc(LINE_BYTES, 2 * bytes);
  if (from == NULL) return 1;
  unsigned char* to = from + bytes;
  for (size_t i = 0; i < bytes; ++i) from[i] = (unsigned char)random();
  memset(to, 0, bytes);

  struct cxl_event event;
  uint32_t status = 0;
  struct cxl_afu_h* afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  if (afu == NULL || cxl_afu_attach(afu, 0) != 0 || cxl_mmio_map(afu, CXL_MMIO_HOST_ENDIAN) != 0 ||
      cxl_mmio_write32(afu, LINES, lines) != 0 ||
      cxl_mmio_write64(afu, SOURCE, (uintptr_t)from) != 0 ||
      cxl_mmio_write64(afu, DESTINATION, (uintptr_t)to) != 0 ||
      cxl_mmio_write32(afu, CONTROL, 1) != 0 || cxl_read_event(afu, &event) != 0 ||
      cxl_mmio_read32(afu, CONTROL, &status) != 0) {
    perror("vhdl_copy");
  }
  if (afu != NULL) cxl_afu_free(afu);

  const int is_right = status == 1 && memcmp(from, to, bytes) == 0;
  printf("%s %zu bytes\n", is_right ? "copied" : "FAILED to copy", bytes);
  free(from);
  return !is_right;
}
