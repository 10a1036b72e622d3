// An accelerator copies between two buffers that are neither aligned nor registered.
//
//   caper run --afu memcopy-rtl -- ./memcopy [BYTES]
#include <caper/afu/memcopy.h>
#include <libcxl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int copy_on_afu(void* destination, const void* source, size_t length) {
  struct caper_memcopy_job job = {.source = source,
                                  .destination = destination,
                                  .length = length,
                                  .flags = CAPER_JOB_FLAG_INTERRUPT};
  struct cxl_event event;
  struct cxl_afu_h* afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  if (afu == NULL || cxl_afu_attach(afu, 0) != 0 || cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN) != 0 ||
      cxl_mmio_write64(afu, CAPER_REGISTER_DOORBELL, (uintptr_t)&job) != 0 ||
      cxl_read_event(afu, &event) != 0) {
    perror("memcopy");
  }
  cxl_afu_free(afu);
  return job.status == CAPER_JOB_DONE;
}

int main(int argc, char** argv) {
  const size_t length = argc > 1 ? strtoull(argv[1], NULL, 0) : 1000003;
  unsigned char* source = malloc(length + 3);
  unsigned char* destination = calloc(length + 77, 1);
  if (source == NULL || destination == NULL) abort();
  for (size_t i = 0; i < length + 3; ++i) source[i] = (unsigned char)(1 + i % 251);

  const int right = copy_on_afu(destination + 77, source + 3, length) &&
                    memcmp(destination + 77, source + 3, length) == 0;
  printf("the AFU copied %zu bytes: %s\n", length, right ? "correct" : "WRONG");
  free(source);
  free(destination);
  return right ? 0 : 1;
}
