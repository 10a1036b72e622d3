// The CAPI 1.0 PSL interfaces as types. Ranges descend; a field has the numeric value of its port.
package caper_psl_pkg;

  typedef logic [7:0] tag_t;
  typedef logic [15:0] handle_t;
  typedef logic [63:0] word_t;
  // The byte at the lowest address is the most significant.
  typedef logic [511:0] half_line_t;

  typedef enum logic [12:0] {
    OpInterrupt   = 13'h0000,
    OpRestart     = 13'h0001,
    OpFlush       = 13'h0100,
    OpPushI       = 13'h0140,
    OpPushS       = 13'h0150,
    OpLock        = 13'h016B,
    OpUnlock      = 13'h017B,
    OpTouchI      = 13'h0240,
    OpTouchS      = 13'h0250,
    OpTouchM      = 13'h0260,
    OpReadClNa    = 13'h0A00,
    OpReadClS     = 13'h0A50,
    OpReadPe      = 13'h0A52,
    OpReadClM     = 13'h0A60,
    OpReadClRes   = 13'h0A67,
    OpReadClLck   = 13'h0A6B,
    OpWriteNa     = 13'h0D00,
    OpWriteInj    = 13'h0D10,
    OpWriteMi     = 13'h0D60,
    OpWriteC      = 13'h0D67,
    OpWriteUnlock = 13'h0D6B,
    OpWriteMs     = 13'h0D70,
    OpReadPna     = 13'h0E00,
    OpEvictI      = 13'h1140
  } opcode_e;

  typedef enum logic [2:0] {
    OrderStrict = 3'b000,
    OrderAbort  = 3'b001,
    OrderPage   = 3'b010,
    OrderPref   = 3'b011,
    OrderSpec   = 3'b111
  } ordering_e;

  typedef enum logic [7:0] {
    RspDone    = 8'h00,
    RspAerror  = 8'h01,
    RspDerror  = 8'h03,
    RspNlock   = 8'h04,
    RspNres    = 8'h05,
    RspFlushed = 8'h06,
    RspFault   = 8'h07,
    RspFailed  = 8'h08,
    RspPaged   = 8'h0A,
    RspContext = 8'h0B
  } response_e;

  typedef enum logic [7:0] {
    JobTimebase = 8'h42,
    JobLlcmd    = 8'h45,
    JobReset    = 8'h80,
    JobStart    = 8'h90
  } job_opcode_e;

  // The top 16 bits of an LLCMD's operand. The lowest 16 are the context's handle.
  typedef enum logic [15:0] {
    LlcmdTerminate = 16'd1,
    LlcmdRemove    = 16'd2,
    LlcmdAdd       = 16'd5
  } llcmd_e;

  typedef struct packed {
    logic        valid;
    tag_t        tag;
    handle_t     handle;
    ordering_e   ordering;
    opcode_e     opcode;
    logic [11:0] size;
    word_t       address;
  } command_t;

  typedef struct packed {
    logic       valid;
    tag_t       tag;
    response_e  code;
    logic [8:0] credits;
  } response_t;

  // One beat of either buffer interface. Its data travels beside it, which simulates faster.
  typedef struct packed {
    logic valid;
    tag_t tag;
    logic half;
  } buffer_t;

  typedef struct packed {
    logic        valid;
    logic        descriptor;
    logic        read;
    logic        doubleword;
    logic [23:0] word_address;
    word_t       data;
  } mmio_request_t;

  typedef struct packed {
    logic  valid;
    word_t data;
  } mmio_reply_t;

  typedef struct packed {
    logic        valid;
    job_opcode_e opcode;
    word_t       operand;
  } job_command_t;

  typedef struct packed {
    logic  running;
    logic  done;
    logic  acknowledge;
    word_t error;
  } job_status_t;

  function automatic word_t swap_bytes(word_t word);
    return {
      word[7:0], word[15:8], word[23:16], word[31:24],
      word[39:32], word[47:40], word[55:48], word[63:56]
    };
  endfunction

  // The little-endian word at byte 8 * index of a half line.
  function automatic word_t word_of(half_line_t data, logic [2:0] index);
    return swap_bytes(data[{~index, 6'd0}+:64]);
  endfunction

  // The word that begins at byte `offset` of `first`, and runs on into `second`.
  function automatic word_t word_from(word_t first, word_t second, logic [2:0] offset);
    return word_t'({second, first} >> {offset, 3'd0});
  endfunction

  // The 64 bytes that begin at byte `offset` of `first`, and run on into `second`.
  function automatic half_line_t half_line_from(half_line_t first, half_line_t second,
                                                logic [5:0] offset);
    return half_line_t'({first, second} >> (10'd512 - {offset, 3'd0}));
  endfunction

  // The largest write that may begin at this offset in a line, with `left` bytes to go.
  function automatic logic [7:0] write_size(logic [6:0] offset, word_t left);
    if (offset == '0 && left >= 64'd128) return 8'd128;
    for (int i = 0; i < 6; i++) if (offset[i] || left < (64'd2 << i)) return 8'd1 << i;
    return 8'd64;
  endfunction

endpackage
