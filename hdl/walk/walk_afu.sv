// walk-rtl: counts the nodes of a linked list and sums one field. Its job is caper_walk_job in
// caper/afu/walk.h.
module walk_afu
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
  half_line_t fill_data;

  caper_shell #(
      .DeviceId(16'h0002),
      .Tags(4)
  ) shell (
      .drain(unused_drain),
      .drain_data('0),
      .*
  );

  word_t head, next_offset, value_offset, value_size, node_limit;
  assign head = arguments[0];
  assign next_offset = arguments[1];
  assign value_offset = arguments[2];
  assign value_size = arguments[3];
  assign node_limit = arguments[4];

  typedef enum logic [1:0] {
    Locate,
    Plan,
    Read,
    Finished
  } state_e;

  state_e state_q;
  word_t node_q, count_q, sum_q;
  assign results = {192'd0, node_q, sum_q, count_q};

  // A field at any alignment lies in the words that hold its first and last byte. Ends 0 and 1
  // belong to the link, 2 and 3 to the value; each distinct line among them is read once.
  word_t end_address_q[4];
  word_t end_word_q[4];
  logic [3:0] unsent_q, unanswered_q;
  logic [1:0] next_end;

  assign next_end = unsent_q[0] ? 2'd0 : unsent_q[1] ? 2'd1 : unsent_q[2] ? 2'd2 : 2'd3;
  assign request = {
    unsent_q != '0,
    id_t'(next_end),
    OrderPage,
    OpReadClNa,
    8'd128,
    end_address_q[next_end][63:7],
    7'd0
  };

  function automatic logic [3:0] distinct_lines();
    logic [3:0] distinct = '1;
    for (int i = 1; i < 4; i++) begin
      for (int j = 0; j < i; j++) begin
        if (end_address_q[i][63:7] == end_address_q[j][63:7]) distinct[i] = 1'b0;
      end
    end
    return distinct;
  endfunction

  always_ff @(posedge ha_pclock) begin
    case (state_q)
      Locate:
      if (node_q == '0 || (node_limit != '0 && count_q == node_limit)) begin
        status  <= StatusDone;
        state_q <= Finished;
      end else begin
        end_address_q[0] <= node_q + next_offset;
        end_address_q[1] <= node_q + next_offset + 64'd7;
        end_address_q[2] <= node_q + value_offset;
        end_address_q[3] <= node_q + value_offset + value_size - 64'd1;
        state_q <= Plan;
      end
      Plan: begin
        unsent_q <= distinct_lines();
        unanswered_q <= distinct_lines();
        state_q <= Read;
      end
      Read: begin
        if (request_ready) unsent_q[next_end] <= 1'b0;
        if (completion.valid) unanswered_q[completion.id[1:0]] <= 1'b0;
        if (fill.valid) begin
          for (int i = 0; i < 4; i++) begin
            if (end_address_q[i][63:6] == {end_address_q[fill.id[1:0]][63:7], fill.half}) begin
              end_word_q[i] <= word_of(fill_data, end_address_q[i][5:3]);
            end
          end
        end
        if (unanswered_q == '0) begin
          node_q <= word_from(end_word_q[0], end_word_q[1], end_address_q[0][2:0]);
          sum_q <= sum_q + (word_from(end_word_q[2], end_word_q[3], end_address_q[2][2:0]) &
                            ~({64{1'b1}} << {value_size[3:0], 3'd0}));
          count_q <= count_q + 1'b1;
          state_q <= Locate;
        end
      end
      default: ;
    endcase

    if (start) begin
      node_q <= head;
      count_q <= '0;
      sum_q <= '0;
      unsent_q <= '0;
      status <= value_size >= 1 && value_size <= 8 ? StatusPending : StatusInvalid;
      state_q <= value_size >= 1 && value_size <= 8 ? Locate : Finished;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{arguments[6:5], completion.code, completion.id[7:2], fill.id[7:2]};

endmodule
