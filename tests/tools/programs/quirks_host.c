// The host of tests/afus/quirks_afu.vhd. It has a line inverted, writes its first argument to a
// register, and prints the AFU's answer. With a second argument it is killed in between.
#include <errno.h>
#include <libcxl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static _Alignas(128) unsigned char lines[256];

static void on_child(int number) { _exit(number); }

int main(int argc, char** argv) {
  (void)signal(SIGCHLD, on_child);
  for (int i = 0; i < 128; ++i) lines[i] = (unsigned char)(3 * i);
  struct cxl_afu_h* afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  if (argc < 2 || afu == NULL || cxl_afu_attach(afu, (uintptr_t)lines) != 0 ||
      cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN) != 0 || cxl_mmio_write64(afu, 0, 0) != 0) {
    return 1;
  }
  uint64_t answer = 0;
  while (answer == 0) {
    if (cxl_mmio_read64(afu, 0, &answer) != 0) return 1;
  }
  for (int i = 0; i < 128; ++i) {
    if ((lines[i] ^ lines[128 + i]) != 0xFF) return 2;
  }
  if (waitpid(-1, NULL, WNOHANG) != -1 || errno != ECHILD) return 3;
  if (argc > 2) (void)raise(SIGKILL);
  if (cxl_mmio_write64(afu, 0, strtoull(argv[1], NULL, 10)) != 0 ||
      cxl_mmio_read64(afu, 0, &answer) != 0) {
    return 1;
  }
  cxl_afu_free(afu);
  printf("%u\n", (unsigned)answer);
  return 0;
}
