// Takes the exerciser's job. It reads up to `pattern` lines ahead, and works for
// `reserved_argument` cycles on each in turn. It also counts its cycles, which is no work.
module ahead_afu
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
  beat_t unused_fill, unused_drain;
  half_line_t unused_data;
  word_t address, count, stride, ahead, effort, asked, arrived, finished, worked, cycles;

  caper_shell #(
      .Tags(64)
  ) shell (
      .fill(unused_fill),
      .fill_data(unused_data),
      .drain(unused_drain),
      .drain_data('0),
      .*
  );

  assign status = finished == count ? StatusDone : StatusPending;
  assign results = results_t'(cycles);
  assign request = '{
          valid: asked != count && asked - finished < ahead,
          id: 0,
          ordering: OrderPage,
          opcode: OpReadClNa,
          size: 128,
          address: address
      };

  always_ff @(posedge ha_pclock) begin
    cycles <= cycles + 1;
    if (request.valid && request_ready) {asked, address} <= {asked + 64'd1, address + stride};
    if (completion.valid) arrived <= arrived + 1;
    if (finished != arrived) begin
      worked <= worked + 1;
      if (worked >= effort) {finished, worked} <= {finished + 64'd1, 64'd0};
    end
    if (start) begin
      {address, count, stride} <= {arguments[0], arguments[1], arguments[2]};
      {ahead, effort} <= {arguments[5], arguments[6]};
      {asked, arrived, finished, worked} <= '0;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{arguments[4:3], completion.id, completion.code};

endmodule
