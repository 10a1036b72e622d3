/* The protocol of add_afu.cpp and add_afu.sv, twins that don't follow caper/afu/job.h. A job adds
 * the step to each of `count` 32-bit words in place, and then writes 1 to the word after them. */
#ifndef CAPER_TESTS_ADD_AFU_H
#define CAPER_TESTS_ADD_AFU_H

#include <stdint.h>

enum add_register {
  ADD_AP_CTRL = 0x00, /* As in ap_ctrl_hs. It starts a job of 8 words. */
  ADD_AP_ISR = 0x0c,
  ADD_WORDS = 0x10, /* 64 bits. The others have 32. */
  ADD_STEP = 0x18,
  ADD_COUNT = 0x1c, /* A write starts a job. */
  ADD_FINISHED = 0x20,
  ADD_MANNER = 0x24,   /* The RTL knows only ADD_AND_INTERRUPT. */
  ADD_STATUS = 0x28,   /* 1 is busy, and 2 done. In the RTL, bit 3 is set too. */
  ADD_TOGGLE = 0x2c,   /* Only in the RTL. Like ADD_AP_ISR, it toggles bit 0 of ADD_PENDING. */
  ADD_RETIRE = 0x30,   /* A write takes 1 from ADD_PENDING. */
  ADD_PENDING = 0x34,  /* Each job adds 1. The RTL's interrupt is high while it isn't 0. */
  ADD_NEXT_STEP = 0x38 /* A write adds 1 to the step. */
};

enum add_manner {
  ADD_PLAINLY,
  ADD_ATOMICALLY,
  ADD_AFTER_A_HANDSHAKE, /* It writes 2 to the status, and polls until the program has cleared it.
                          */
  ADD_AND_KEEP_TICKING,
  ADD_AND_INTERRUPT
};

/* Only in C++. With a count, it is the one job of the attach. With none, it gives the step. */
struct add_wed {
  uint64_t words;
  uint32_t step;
  uint32_t count;
};

#endif
