// twin_host MODE JOBS [axi] runs that many jobs, and fails if a result is wrong.
//
// For add_afu, MODE is registers, counter, status, pending, ap-ctrl, widths, set-up, wed, atomic,
// handshake, ticking or null, or it names how an interrupt is acknowledged: isr, toggle or retire.
// For memcopy, it is queue, doorbell or bad-address. With directed, it opens a context in that
// mode.
#include <caper/afu/memcopy.h>
#include <libcxl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/afus/add_afu.h"

enum { kWords = 8, kSlotBits = 4, kSlots = 1 << kSlotBits, kBytes = 300 };

static _Alignas(128) _Atomic uint32_t words[kWords + 2];
static _Atomic int is_over;
static const char* mode;
static uint32_t byte_order;

static int is(const char* name) { return strcmp(mode, name) == 0; }

static struct cxl_afu_h* attach(const void* wed) {
  struct cxl_afu_h* afu =
      cxl_afu_open_dev(is("directed") ? "/dev/cxl/afu0.0s" : "/dev/cxl/afu0.0d");
  if (afu == NULL || cxl_afu_attach(afu, (uintptr_t)wed) != 0 ||
      cxl_mmio_map(afu, byte_order) != 0) {
    perror("twin_host");
    exit(1);
  }
  return afu;
}

static void* contend(void* additions) {
  for (; !is_over; sched_yield()) {
    ++words[0];
    ++*(uint32_t*)additions;
  }
  return NULL;
}

static void await_status(void) {
  for (; words[kWords] != 1; sched_yield()) {
    if (words[kWords] == 2) words[kWords] = 0;
  }
  words[kWords] = 0;
}

static void await_register(struct cxl_afu_h* afu, unsigned offset, uint32_t mask, uint32_t value) {
  for (uint32_t seen = ~value; (seen & mask) != value;) cxl_mmio_read32(afu, offset, &seen);
}

// The register that acknowledges an interrupt, if the mode has them.
static unsigned acknowledging(void) {
  return is("isr") ? ADD_AP_ISR : is("toggle") ? ADD_TOGGLE : is("retire") ? ADD_RETIRE : 0;
}

static void run_job(struct cxl_afu_h* afu, unsigned job) {
  if (is("ap-ctrl") || is("isr")) {
    cxl_mmio_write32(afu, ADD_AP_CTRL, 1);
    await_register(afu, ADD_AP_CTRL, 2, 2);
  } else if (is("widths")) {
    cxl_mmio_write32(afu, ADD_WORDS, (uint32_t)(uintptr_t)words);
    cxl_mmio_write32(afu, ADD_WORDS + 4, (uint32_t)((uintptr_t)words >> 32));
    cxl_mmio_write64(afu, ADD_STEP, (uint64_t)kWords << 32 | 3);
  } else {
    cxl_mmio_write32(afu, ADD_COUNT, kWords);
  }
  if (is("counter")) await_register(afu, ADD_FINISHED, ~0U, job);
  if (is("status")) await_register(afu, ADD_STATUS, 2, 2);
  struct cxl_event event;
  if (is("null")) {
    while (cxl_read_event(afu, &event) == 0 && event.header.type != CXL_EVENT_AFU_ERROR) continue;
    exit(0);
  }
  if (is("pending")) {
    await_register(afu, ADD_PENDING, ~0U, 1);
    cxl_mmio_write32(afu, ADD_RETIRE, 1);
  }
  if (acknowledging() != 0) {
    cxl_read_event(afu, &event);
    // A setting, which is written just as regularly as the acknowledgement.
    cxl_mmio_write32(afu, ADD_NEXT_STEP, 1);
    cxl_mmio_write32(afu, acknowledging(), 1);
  }
  await_status();
  for (int i = 0; acknowledging() != 0 && i < kWords; ++i) words[i] -= job - 1;
}

static uint32_t add_by_registers(unsigned jobs) {
  static const struct add_wed set_up = {.step = 3};
  struct cxl_afu_h* afu = attach(is("set-up") ? &set_up : NULL);
  cxl_mmio_write64(afu, ADD_WORDS, is("null") ? 0 : (uintptr_t)words);
  if (acknowledging() != 0) cxl_mmio_write32(afu, ADD_MANNER, ADD_AND_INTERRUPT);
  if (!is("set-up")) cxl_mmio_write32(afu, ADD_STEP, 3);
  if (is("atomic")) cxl_mmio_write32(afu, ADD_MANNER, ADD_ATOMICALLY);
  if (is("handshake")) cxl_mmio_write32(afu, ADD_MANNER, ADD_AFTER_A_HANDSHAKE);
  if (is("ticking")) cxl_mmio_write32(afu, ADD_MANNER, ADD_AND_KEEP_TICKING);
  pthread_t thread;
  uint32_t additions = 0;
  if (is("atomic")) pthread_create(&thread, NULL, contend, &additions);
  for (unsigned job = 1; job <= jobs; ++job) run_job(afu, job);
  is_over = 1;
  if (is("atomic")) pthread_join(thread, NULL);
  cxl_afu_free(afu);
  return additions;
}

static int add(unsigned jobs) {
  printf("%p\n", (void*)words);
  for (unsigned job = 0; is("wed") && job < jobs; ++job) {
    const struct add_wed wed = {(uintptr_t)words, 3, kWords};
    struct cxl_afu_h* afu = attach(&wed);
    await_status();
    cxl_afu_free(afu);
  }
  if (!is("wed")) words[0] -= add_by_registers(jobs);
  for (int i = 0; i < kWords; ++i) {
    if (words[i] != 3 * jobs) return 1;
  }
  return 0;
}

// Each job copies what the one before it wrote, so they must run in order.
static int copy(unsigned jobs) {
  static struct caper_memcopy_job slots[kSlots];
  char(*rows)[kBytes] = calloc(jobs + 1, kBytes);
  memset(rows[0], 'x', kBytes);
  struct cxl_afu_h* afu = attach(NULL);
  cxl_mmio_write64(afu, CAPER_REGISTER_QUEUE, (uintptr_t)slots + kSlotBits);
  int is_right = 1;
  for (unsigned first = 0; first < jobs; first += kSlots) {
    const unsigned count = jobs - first < kSlots ? jobs - first : kSlots;
    for (unsigned i = 0; i < count; ++i) {
      slots[i] = (struct caper_memcopy_job){.source = is("bad-address") ? NULL : rows[first + i],
                                            .destination = rows[first + i + 1],
                                            .length = kBytes};
      if (is("doorbell")) cxl_mmio_write64(afu, CAPER_REGISTER_DOORBELL, (uintptr_t)&slots[i]);
    }
    if (!is("doorbell")) cxl_mmio_write64(afu, CAPER_REGISTER_QUEUE_TAIL, first + count);
    for (unsigned i = 0; i < count; ++i) {
      while (__atomic_load_n(&slots[i].status, __ATOMIC_ACQUIRE) == 0) sched_yield();
      is_right &= slots[i].status == (is("bad-address") ? CAPER_JOB_BAD_ADDRESS : CAPER_JOB_DONE);
    }
  }
  cxl_afu_free(afu);
  is_right &= is("bad-address") || memcmp(rows[0], rows[jobs], kBytes) == 0;
  free(rows);
  return !is_right;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  byte_order = argc > 3 ? CXL_MMIO_LITTLE_ENDIAN : CXL_MMIO_BIG_ENDIAN;
  mode = argv[1];
  const unsigned jobs = (unsigned)atoi(argv[2]);
  return is("queue") || is("doorbell") || is("bad-address") ? copy(jobs) : add(jobs);
}
