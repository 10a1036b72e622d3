// Adds up a linked list. Argument 0 and result 0 are those of job.hpp.
module afu
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
(
    `include "caper_psl_ports.svh"
);

  logic start, request_ready, asked;
  arguments_t arguments;
  status_e status;
  results_t results;
  request_t request;
  completion_t completion;
  beat_t fill, unused_drain;
  half_line_t fill_data;
  word_t node, next, value, sum;

  caper_shell shell (
      .drain(unused_drain),
      .drain_data('0),
      .*
  );

  assign status = node == '0 ? StatusDone : StatusPending;
  assign results = results_t'(sum);
  assign request = '{
          valid: node != '0 && !asked,
          id: 0,
          ordering: OrderPage,
          opcode: OpReadClNa,
          size: 128,
          address: {node[63:7], 7'd0}
      };

  always_ff @(posedge ha_pclock) begin
    if (request.valid && request_ready) asked <= 1'b1;
    // A node is aligned to its 16 bytes, so it lies in one half of a line.
    if (fill.valid && fill.half == node[6]) begin
      next  <= word_of(fill_data, {node[5:4], 1'b0});
      value <= word_of(fill_data, {node[5:4], 1'b1});
    end
    if (completion.valid) begin
      sum   <= sum + value;
      node  <= next;
      asked <= 1'b0;
    end
    if (start) begin
      sum   <= '0;
      node  <= arguments[0];
      asked <= 1'b0;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{arguments[6:1], completion.id, completion.code, fill.id};

endmodule
