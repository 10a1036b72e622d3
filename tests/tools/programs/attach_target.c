/* A program that knows nothing of Caper but a job's layout. It obeys a word a line. */
#include <caper/afu/memcopy.h>
#include <caper/afu/walk.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

struct node {
  struct node* next;
  uint32_t value;
  uint32_t other;
};

struct node nodes[100];
struct node loop[3] = {{loop + 1, 1, 0}, {loop + 2, 2, 0}, {loop + 1, 4, 0}};
struct node broken = {(struct node*)4096, 1, 0};
static struct node* volatile head;
_Thread_local int own;

char source[20000];
char destination[20000];
struct caper_memcopy_job copy = {.source = source,
                                 .destination = destination,
                                 .length = sizeof source,
                                 .flags = CAPER_JOB_FLAG_INTERRUPT};
struct caper_walk_job endless = {.head = loop, .value_size = 1};
uint64_t totals[256];

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  for (uint32_t i = 0; i < 100; ++i) {
    nodes[i] = (struct node){head, i + 1, 7};
    head = &nodes[i];
  }
  memset(source, 'x', sizeof source);
  char word[16] = "";
  do {
    if (strcmp(word, "exec\n") == 0) execlp("cat", "cat", (char*)NULL);
    printf("copied %d, counted %d\n", memcmp(source, destination, sizeof source) == 0,
           (int)totals['x']);
    fflush(stdout);
  } while (fgets(word, sizeof word, stdin) != NULL);
  return own;
}
