/* Has the walk AFU go round a ring of NODES for STEPS, and waits for it in the way that HOW names.
 * If that is "never", it sleeps for a second and prints the processor time that took. */
#include <caper/afu/walk.h>
#include <libcxl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static struct __attribute__((aligned(128))) node {
  struct node* next;
  uint64_t value;
} ring[16];
static struct caper_walk_job job;

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const char* how = argv[1];
  const long nodes = atol(argv[2]);
  for (long i = 0; i < nodes; ++i) ring[i] = (struct node){&ring[(i + 1) % nodes], 1};
  job = (struct caper_walk_job){.head = ring,
                                .value_offset = 8,
                                .value_size = 8,
                                .node_limit = strtoull(argv[3], NULL, 0),
                                .flags = CAPER_JOB_FLAG_INTERRUPT};
  struct cxl_afu_h* afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  if (afu == NULL || cxl_afu_attach(afu, nodes != 0 ? (uintptr_t)&job : 0) != 0) return 3;
  if (strcmp(how, "never") == 0) {
    const clock_t before = clock();
    sleep(1);
    printf("%.2f\n", (double)(clock() - before) / CLOCKS_PER_SEC);
    return 0;
  }
  struct cxl_event event;
  if (strcmp(how, "event") == 0) cxl_read_event(afu, &event);
  if (strcmp(how, "poll") == 0) poll(&(struct pollfd){cxl_afu_fd(afu), POLLIN, 0}, 1, -1);
  while (__atomic_load_n(&job.status, __ATOMIC_ACQUIRE) == CAPER_JOB_PENDING) {
    if (strcmp(how, "nap") == 0) usleep(100000);
  }
  return job.sum != job.node_limit;
}
