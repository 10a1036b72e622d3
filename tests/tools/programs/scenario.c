// A libcxl program that drives the probe AFU through the steps named on its command line.
#include <libcxl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/afus/probe.h"

static struct cxl_afu_h* afu;
static uint64_t word;

static void open_afu(void) {
  afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  if (afu == NULL) exit(9);
}

static void attach(uint64_t wed) {
  open_afu();
  cxl_afu_attach(afu, wed);
  cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN);
}

static void attach_with_prefault(uint64_t mode) {
  open_afu();
  cxl_set_prefault_mode(afu, (enum cxl_prefault_mode)mode);
  cxl_afu_attach(afu, 0);
  cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN);
}

static void perform(uint64_t command, uint64_t address) {
  cxl_mmio_write64(afu, PROBE_ADDRESS, address);
  cxl_mmio_write64(afu, PROBE_COMMAND, command);
  for (uint64_t response = 0; response == 0;) cxl_mmio_read64(afu, PROBE_RESPONSE, &response);
}

static void await_event(void) {
  struct cxl_event event;
  if (cxl_read_event(afu, &event) == 0) cxl_fprint_event(stdout, &event);
}

static void fork_and_exit(void) {
  fflush(stdout);
  if (fork() == 0) exit(0);
  wait(NULL);
}

static void free_and_exit(int number) {
  cxl_afu_free(afu);
  exit(number);
}

static void poll_until_interrupted(uint64_t for_events) {
  // Not safe by the book, but real programs do it.
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = free_and_exit}, NULL);
  ualarm(20000, 0);
  for (uint64_t value = 0;;) {
    for_events ? cxl_event_pending(afu) : cxl_mmio_read64(afu, PROBE_SCRATCH, &value);
  }
}

static void* hang(void* unused) {
  pause();
  return unused;
}

static void leave_main(uint64_t leave_a_thread) {
  pthread_t thread;
  if (leave_a_thread) pthread_create(&thread, NULL, hang, NULL);
  pthread_exit(NULL);
}

static void take_step(const char* step, uint64_t value) {
  if (strcmp(step, "open") == 0) open_afu();
  if (strcmp(step, "attach") == 0) attach(value);
  if (strcmp(step, "prefault") == 0) attach_with_prefault(value);
  if (strcmp(step, "read") == 0) perform(0x80E00, (uintptr_t)&word);
  if (strcmp(step, "interrupt") == 0) perform(0, value);
  if (strcmp(step, "address") == 0) cxl_mmio_write64(afu, PROBE_ADDRESS, (uintptr_t)&afu);
  if (strcmp(step, "action") == 0) cxl_mmio_write64(afu, PROBE_ACTION, value);
  if (strcmp(step, "command") == 0) cxl_mmio_write64(afu, PROBE_COMMAND, value);
  if (strcmp(step, "countdown") == 0) cxl_mmio_write64(afu, PROBE_COUNTDOWN, value);
  if (strcmp(step, "end") == 0) cxl_mmio_write64(afu, PROBE_END, value);
  if (strcmp(step, "unanswered") == 0) cxl_mmio_write64(afu, PROBE_NO_ACKNOWLEDGE, value);
  if (strcmp(step, "event") == 0) await_event();
  if (strcmp(step, "free") == 0) cxl_afu_free(afu);
  if (strcmp(step, "fork") == 0) fork_and_exit();
  if (strcmp(step, "poll") == 0) poll_until_interrupted(value);
  if (strcmp(step, "hang") == 0) pause();
  if (strcmp(step, "raise") == 0) raise((int)value);
  if (strcmp(step, "signal-group") == 0) kill(0, (int)value);
  if (strcmp(step, "leave-main") == 0) leave_main(value);
  if (strcmp(step, "exit") == 0) exit((int)value);
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    char* value = argv[i];
    const char* step = strsep(&value, "=");
    take_step(step, value != NULL ? strtoull(value, NULL, 0) : 0);
  }
  return 0;
}
