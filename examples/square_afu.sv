// The least AFU on Caper's cells. Argument 0 points to a 64-bit number; result 0 is its square.
module square_afu
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
(
    `include "caper_psl_ports.svh"
);

  logic start, request_ready, asking;
  arguments_t arguments;
  status_e status;
  results_t results;
  request_t request;
  completion_t completion;
  beat_t fill, unused_drain;
  half_line_t fill_data;
  word_t address, number;

  caper_shell shell (
      .drain(unused_drain),
      .drain_data('0),
      .*
  );

  assign address = arguments[0];
  assign request = '{
          valid: asking,
          id: 0,
          ordering: OrderPage,
          opcode: OpReadPna,
          size: 8,
          address: address
      };
  assign results = results_t'({number * number});

  always_ff @(posedge ha_pclock) begin
    if (request_ready) asking <= 1'b0;
    if (fill.valid && fill.half == address[6]) number <= word_of(fill_data, address[5:3]);
    if (completion.valid) status <= StatusDone;
    if (start) begin
      asking <= address[2:0] == 0;
      status <= address[2:0] == 0 ? StatusPending : StatusInvalid;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{arguments[6:1], completion.id, completion.code, fill.id};

endmodule
