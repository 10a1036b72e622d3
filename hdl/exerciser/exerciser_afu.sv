// Streams any command and times it on the pins, or counts atomically. Its job is
// caper_exerciser_job in afu/exerciser/isa/exerciser.h.
module exerciser_afu
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
(
    `include "caper_psl_ports.svh"
);

  logic start, request_ready;
  arguments_t arguments;
  status_e status;
  results_t results;
  request_t request;
  completion_t completion;
  beat_t fill, unused_drain;
  half_line_t fill_data, drain_data;

  caper_shell #(
      .DeviceId(16'h0003),
      .Tags(128)
  ) shell (
      .drain(unused_drain),
      .*
  );

  opcode_e opcode, commit;
  logic adds;
  assign opcode = opcode_e'(arguments[3][12:0]);
  assign adds   = opcode == OpReadClRes || opcode == OpReadClLck;
  assign commit = opcode == OpReadClRes ? OpWriteC : OpWriteUnlock;

  word_t address_q, left_q, cycles_q, elapsed_q, sum_q, lost_q;
  word_t first_word_q[256];
  logic [255:0] id_in_use_q;
  id_t id_q;
  logic committing_q, timing_q;

  // An addition has one command in flight, always under id 0.
  assign request = '{
          valid: left_q != '0 && !id_in_use_q[id_q],
          id: id_q,
          ordering: ordering_e'(arguments[4][2:0]),
          opcode: committing_q ? commit : opcode,
          size: committing_q ? 8'd8 : 8'd128,
          address: address_q
      };
  assign drain_data = {8{swap_bytes(adds ? first_word_q[0] + 1'b1 : arguments[5])}};
  assign status = left_q == '0 ? StatusDone : StatusPending;
  assign results = {192'd0, lost_q, sum_q, cycles_q};

  always_ff @(posedge ha_pclock) begin
    if (fill.valid && !fill.half) first_word_q[fill.id] <= word_of(fill_data, 3'd0);
    if (request_ready && request.valid) begin
      id_in_use_q[id_q] <= 1'b1;
      if (!adds) begin
        id_q <= id_q + 1'b1;
        address_q <= address_q + arguments[2];
        left_q <= left_q - 1'b1;
      end
    end
    if (completion.valid) begin
      id_in_use_q[completion.id] <= 1'b0;
      sum_q <= sum_q + first_word_q[completion.id];
      committing_q <= adds && !committing_q && completion.code == RspDone;
      if (committing_q && completion.code == RspDone) left_q <= left_q - 1'b1;
      if (completion.code != RspDone) lost_q <= lost_q + 1'b1;
    end

    if (ah_cvalid) timing_q <= 1'b1;
    if (ah_cvalid || timing_q) elapsed_q <= elapsed_q + 1'b1;
    if (ha_rvalid) cycles_q <= elapsed_q;

    if (start) begin
      address_q <= arguments[0];
      left_q <= arguments[1];
      {cycles_q, elapsed_q, sum_q, lost_q} <= '0;
      {id_in_use_q, id_q, committing_q, timing_q} <= '0;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{arguments[6], arguments[3][63:13], arguments[4][63:3]};

endmodule
