// What an AFU's own logic, its engine, exchanges with the cells. An engine labels its requests
// with ids of its choice and never sees a tag.
package caper_engine_pkg;
  import caper_psl_pkg::*;

  typedef logic [7:0] id_t;

  typedef struct packed {
    logic       valid;
    id_t        id;
    ordering_e  ordering;
    opcode_e    opcode;
    logic [7:0] size;
    word_t      address;
  } request_t;

  typedef struct packed {
    logic      valid;
    id_t       id;
    response_e code;
  } completion_t;

  typedef struct packed {
    logic valid;
    id_t  id;
    logic half;
  } beat_t;

  // A write to the AFU's own registers. Bit 1 of `words` enables the upper 32 bits of `data`.
  typedef struct packed {
    logic [1:0] words;
    word_t      data;
  } register_write_t;

  // The values below are those of caper/afu/job.h.
  typedef word_t [6:0] arguments_t;
  typedef word_t [5:0] results_t;

  typedef enum logic [2:0] {
    StatusPending    = 3'd0,
    StatusDone       = 3'd1,
    StatusBadAddress = 3'd2,
    StatusInvalid    = 3'd3,
    StatusFailed     = 3'd4
  } status_e;

  typedef enum logic [1:0] {
    ErrorNone        = 2'd0,
    ErrorBadJob      = 2'd1,
    ErrorTooManyJobs = 2'd2,
    ErrorInterrupt   = 2'd3
  } error_e;

  // NRES and NLOCK are answers that an engine asked for, not failures.
  function automatic logic is_failure(response_e code);
    return code != RspDone && code != RspNres && code != RspNlock;
  endfunction

endpackage
