// Loads libcxl as Python would. Its signal functions then aren't bound, so it must install no
// handler, and a bad pointer must still be only a fault.
#include <caper/afu/memcopy.h>
#include <dlfcn.h>
#include <libcxl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CALL(name) ((__typeof__(&(name)))dlsym(library, #name))

static void* library;

static void on_segv(int number) { _exit(number); }

static uint64_t copy(void* to, const void* from, size_t length) {
  struct caper_memcopy_job job = {
      .source = from, .destination = to, .length = length, .flags = CAPER_JOB_FLAG_INTERRUPT};
  struct cxl_afu_h* afu = CALL(cxl_afu_open_dev)("/dev/cxl/afu0.0d");
  struct cxl_event event = {0};
  CALL(cxl_afu_attach)(afu, (uintptr_t)&job);
  while (event.header.type != CXL_EVENT_AFU_INTERRUPT && CALL(cxl_read_event)(afu, &event) == 0) {
  }
  CALL(cxl_afu_free)(afu);
  return job.status;
}

int main(int argc, char** argv) {
  static const char text[300] = "coherent, even so";
  char copied[sizeof text] = "";
  signal(SIGSEGV, on_segv);
  library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) return 1;
  if (copy(copied, text, sizeof text) != CAPER_JOB_DONE || strcmp(copied, text) != 0) return 2;
  if (signal(SIGSEGV, on_segv) != on_segv) return 3;
  if (copy((void*)text, copied, sizeof text) != CAPER_JOB_BAD_ADDRESS) return 4;
  if (copy(copied, NULL, 1) != CAPER_JOB_BAD_ADDRESS) return 5;
  return dlclose(library);
}
