/* Has tests/afus/axi_bugs_afu.sv copy 8 KiB.
 *   axi_copier         Ends with 0 if the copy is right.
 *   axi_copier short   Writes only the low half of the source's address.
 *   axi_copier target  Prints both addresses, and leaves the copy to `caper attach`. */
#include <libcxl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

enum { kBytes = 8192 };
static _Alignas(65536) char source[kBytes];
static _Alignas(65536) char target[kBytes];

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  for (int i = 0; i < kBytes; ++i) source[i] = (char)(i % 251 + 1);
  if (strcmp(mode, "target") == 0) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("%p %p\n", (void*)source, (void*)target);
    fflush(stdout);
    getchar();
    return memcmp(source, target, kBytes) != 0;
  }
  struct cxl_afu_h* afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  if (afu == NULL || cxl_afu_attach(afu, 0) != 0) return 2;
  cxl_mmio_map(afu, CXL_MMIO_HOST_ENDIAN);
  const uint64_t from = (uintptr_t)source;
  cxl_mmio_write64(afu, 0x00, strcmp(mode, "short") == 0 ? (uint32_t)from : from);
  cxl_mmio_write64(afu, 0x08, (uintptr_t)target);
  cxl_mmio_write32(afu, 0x10, kBytes / 128);
  struct cxl_event event;
  const int failed =
      cxl_read_event(afu, &event) != 0 || event.header.type != CXL_EVENT_AFU_INTERRUPT;
  cxl_afu_free(afu);
  return failed || memcmp(source, target, kBytes) != 0;
}
