// Loads libcxl as Python would. Whenever and however the program sets a handler, a bad pointer
// must be only a fault, and the program's own faults must reach that handler.
#include <caper/afu/memcopy.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <libcxl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CALL(name) ((__typeof__(&(name)))dlsym(library, #name))
#define CHECK(condition) \
  if (!(condition)) _exit(fprintf(stderr, "line %d: %s\n", __LINE__, #condition) > 0)

static void* library;
static struct cxl_afu_h* afu;
static sigjmp_buf landing;
static volatile sig_atomic_t own_fault_is_due;

static void land(int handler) {
  if (!own_fault_is_due) _exit(SIGSEGV);
  own_fault_is_due = 0;
  siglongjmp(landing, handler);
}
static void first(int number) { land(number == SIGSEGV ? 1 : -1); }
static void second(int number) { land(number == SIGSEGV ? 2 : -1); }

static uint64_t copy(void* to, const void* from, size_t length) {
  struct caper_memcopy_job job = {
      .source = from, .destination = to, .length = length, .flags = CAPER_JOB_FLAG_INTERRUPT};
  struct cxl_event event = {0};
  CHECK(CALL(cxl_mmio_write64)(afu, CAPER_REGISTER_DOORBELL, (uintptr_t)&job) == 0);
  while (event.header.type != CXL_EVENT_AFU_INTERRUPT)
    CHECK(CALL(cxl_read_event)(afu, &event) == 0);
  return job.status;
}

// Gives the handler that took the program's own fault.
static int provoke_faults(void) {
  static const char text[300] = "coherent, even so";
  char* const page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(copy(page, text, sizeof text) == CAPER_JOB_DONE && strcmp(page, text) == 0);
  CHECK(copy((void*)text, page, sizeof text) == CAPER_JOB_BAD_ADDRESS);
  CHECK(copy(page, NULL, 1) == CAPER_JOB_BAD_ADDRESS);
  CHECK(mprotect(page, 4096, PROT_NONE) == 0);
  CHECK(copy(page, text, sizeof text) == CAPER_JOB_BAD_ADDRESS);
  switch (sigsetjmp(landing, 1)) {
    case 0:
      own_fault_is_due = 1;
      return *(volatile char*)page;
    case 1:
      return 1;
    case 2:
      return 2;
    default:
      return -1;
  }
}

int main(int argc, char** argv) {
  library = dlopen(LIBC_SO, RTLD_NOW);
  __typeof__(&signal) const libc_signal = CALL(signal);
  __typeof__(&sigaction) const libc_sigaction = CALL(sigaction);
  // A sanitizer's functions come first. Caper then sets no handler, and makes system calls.
  const int is_sanitized = dlsym(RTLD_DEFAULT, "sigaction") != dlsym(library, "sigaction");

  signal(SIGSEGV, first);
  // A sanitizer refuses RTLD_DEEPBIND.
  const int mode = argc == 3 && !is_sanitized ? RTLD_NOW | RTLD_DEEPBIND : RTLD_NOW;
  library = argc >= 2 ? dlopen(argv[1], mode) : NULL;
  CHECK(library != NULL);
  afu = CALL(cxl_afu_open_dev)("/dev/cxl/afu0.0d");
  CHECK(CALL(cxl_afu_attach)(afu, 0) == 0 && CALL(cxl_mmio_map)(afu, CXL_MMIO_BIG_ENDIAN) == 0);
  CHECK(provoke_faults() == 1);

  // By a reference that was bound before, by a lazy one, and by a new lookup.
  CHECK(signal(SIGSEGV, second) == first && provoke_faults() == 2);
  struct sigaction action = {.sa_handler = first};
  struct sigaction previous;
  CHECK(sigaction(SIGSEGV, &action, &previous) == 0 && previous.sa_handler == second);
  CHECK(provoke_faults() == 1);
  CHECK(((__typeof__(&signal))dlsym(RTLD_DEFAULT, "signal"))(SIGSEGV, second) == first);
  CHECK(provoke_faults() == 2);

  if (!is_sanitized) {
    // None of those has displaced Caper's handler, as this does.
    CHECK(libc_sigaction(SIGSEGV, NULL, &action) == 0);
    CHECK(action.sa_handler != first && action.sa_handler != second);
    libc_signal(SIGSEGV, first);
    usleep(100);
    CHECK(provoke_faults() == 1);
    CHECK(signal(SIGSEGV, second) == first && provoke_faults() == 2);
  }
  CALL(cxl_afu_free)(afu);
  return dlclose(library);
}
