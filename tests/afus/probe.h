/* The registers of probe_afu.sv. */
#ifndef CAPER_TESTS_PROBE_H
#define CAPER_TESTS_PROBE_H

enum probe_register {
  PROBE_SCRATCH = 0x00,
  PROBE_ADDRESS = 0x08,
  PROBE_COMMAND = 0x10,  /* Issues opcode | size << 16 | tag << 32. */
  PROBE_RESPONSE = 0x18, /* 0x100 | code, once the last command is answered. */
  PROBE_DATA = 0x20,     /* The word to write; or the word read at PROBE_ADDRESS. */
  PROBE_END = 0x28,      /* Ends the job with this error, and keeps it in the error buffer. */
  PROBE_ACTION = 0x30,
  PROBE_COUNTDOWN = 0x38, /* Counts down in silence, then raises interrupt 1. */
  PROBE_TIMEBASE = 0x40,
  PROBE_JOB_ADDRESS = 0x48,   /* What ha_jea shows now. */
  PROBE_PARITY_ERRORS = 0x50, /* Cycles in which the PSL's parity was wrong. */
  PROBE_NO_ACKNOWLEDGE = 0x100
};

enum probe_action {
  PROBE_FATAL = 1,
  PROBE_STOP,
  PROBE_FINISH_TWICE,
  PROBE_ASK_TIMEBASE,
  PROBE_PRINT_FOR_EVER,
  PROBE_BREAK_DATA_PARITY,
  PROBE_OSCILLATE,
  PROBE_FAIL_AT_THE_END,
  PROBE_DROP_RUNNING,
  PROBE_BREAK_ASSERTION,
  PROBE_LOG /* Writes a line to probe.log. */
};

enum probe_wed { PROBE_NEVER_START = 1, PROBE_NEVER_RESET = 2 };

#endif
