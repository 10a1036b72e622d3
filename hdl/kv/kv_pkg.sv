// What the parts of kv-rtl share. The layouts are those of caper/afu/kv.h.
package kv_pkg;
  import caper_psl_pkg::*;

  localparam int unsigned Lanes = 32;
  typedef logic [4:0] lane_t;
  typedef logic [31:0] size_t;

  // Each lane has a window of eight lines: six for a node or a value, and two for a key. A range
  // keeps its place within its line, so these many bytes fit at any alignment.
  typedef logic [9:0] place_t;
  localparam size_t DataBytes = 640;
  localparam size_t KeyBytes = 128;
  localparam logic [2:0] KeyLine = 3'd6;

  // The lookups come and go in groups of up to 64 lines.
  typedef logic [7:0] index_t;
  typedef logic [8:0] count_t;

  typedef struct packed {
    size_t capacity;
    size_t key_size;
    word_t buffer;
    word_t key;
  } lookup_t;

  typedef enum logic [1:0] {
    Missing   = 2'd0,
    Delivered = 2'd1,
    TooLarge  = 2'd2,
    Elsewhere = 2'd3
  } outcome_e;

  typedef struct packed {
    logic     valid;
    index_t   index;
    outcome_e outcome;
    size_t    value_size;
  } answer_t;

  // Offsets in caper_kv_node. Its links come first.
  localparam place_t NodeHash = 16;
  localparam place_t NodeSizes = 24;
  localparam place_t NodeValue = 32;
  localparam size_t NodeBytes = 48;

  // A range to read or write. Its lines take the ids from {lane, line} on.
  typedef struct packed {
    logic        valid;
    lane_t       lane;
    logic [2:0]  line;
    logic        write;
    // The lane wakes once this one, and all before it, are done.
    logic        last;
    logic [13:0] bytes;
    word_t       address;
  } transfer_t;

  // The state of SipHash-1-3.
  typedef word_t [3:0] sip_t;

  function automatic word_t rotated(word_t word, int unsigned bits);
    return (word << bits) | (word >> (64 - bits));
  endfunction

  function automatic sip_t sip_start(word_t seed0, word_t seed1);
    return {
      seed1 ^ 64'h7465_6462_7974_6573,
      seed0 ^ 64'h6c79_6765_6e65_7261,
      seed1 ^ 64'h646f_7261_6e64_6f6d,
      seed0 ^ 64'h736f_6d65_7073_6575
    };
  endfunction

  // With a word of 0, this is a plain round.
  function automatic sip_t sip_compress(sip_t state, word_t word);
    word_t v0, v1, v2, v3;
    v3 = state[3] ^ word;
    v0 = state[0] + state[1];
    v2 = state[2] + v3;
    v1 = rotated(state[1], 13) ^ v0;
    v3 = rotated(v3, 16) ^ v2;
    v0 = rotated(v0, 32) + v3;
    v2 = v2 + v1;
    return {rotated(v3, 21) ^ v0, rotated(v2, 32), rotated(v1, 17) ^ v2, v0 ^ word};
  endfunction

endpackage
