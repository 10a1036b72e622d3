// An accelerator follows this program's own linked list, straight from malloc.
//
//   caper run --afu walk-rtl -- ./walk [NODES]
#include <caper/afu/walk.h>
#include <inttypes.h>
#include <libcxl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
  uint32_t value;
  struct node* next;
};

int main(int argc, char** argv) {
  const uint64_t nodes = argc > 1 ? strtoull(argv[1], NULL, 0) : 10000;
  struct node* head = NULL;
  uint64_t sum = 0;
  for (uint64_t i = 0; i < nodes; ++i) {
    struct node* node = malloc(sizeof *node);
    if (node == NULL) abort();
    *node = (struct node){.value = (uint32_t)(i * i), .next = head};
    sum += node->value;
    head = node;
  }

  struct caper_walk_job job = {.head = head,
                               .next_offset = offsetof(struct node, next),
                               .value_offset = offsetof(struct node, value),
                               .value_size = sizeof head->value,
                               .flags = CAPER_JOB_FLAG_INTERRUPT};
  struct cxl_event event;
  struct cxl_afu_h* afu = cxl_afu_open_dev("/dev/cxl/afu0.0d");
  if (afu == NULL || cxl_afu_attach(afu, (uintptr_t)&job) != 0 ||
      cxl_read_event(afu, &event) != 0) {
    perror("walk");
  }
  cxl_afu_free(afu);
  for (struct node* next = NULL; head != NULL; head = next) {
    next = head->next;
    free(head);
  }

  const int right = job.status == CAPER_JOB_DONE && job.count == nodes && job.sum == sum;
  printf("the AFU walked %" PRIu64 " nodes and summed %" PRIu64 ": %s\n", job.count, job.sum,
         right ? "correct" : "WRONG");
  return right ? 0 : 1;
}
