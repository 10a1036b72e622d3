/* The protocol of add_afu.cpp and add_afu.sv, twins that don't follow caper/afu/job.h. A job adds
 * the step to each of `count` 32-bit words in place, and then writes 1 to the word after them. */
#ifndef CAPER_TESTS_ADD_AFU_H
#define CAPER_TESTS_ADD_AFU_H

#include <stdint.h>

enum add_register {
  ADD_WORDS = 0x00, /* 64 bits. The others have 32. */
  ADD_STEP = 0x08,
  ADD_COUNT = 0x0c, /* A write starts a job. */
  ADD_FINISHED = 0x10,
  ADD_MANNER = 0x14 /* Only in C++. */
};

enum add_manner {
  ADD_PLAINLY,
  ADD_ATOMICALLY,
  ADD_AFTER_A_HANDSHAKE, /* It writes 2 to the status, and polls until the program has cleared it.
                          */
  ADD_AND_KEEP_TICKING
};

/* Only in C++. With a count, it is the one job of the attach. With none, it gives the step. */
struct add_wed {
  uint64_t words;
  uint32_t step;
  uint32_t count;
};

#endif
