// A queue whose oldest item is always on item_o. Depth is a power of two, 2 or more.
// A push while full and a pop while empty are ignored.
module caper_fifo #(
    parameter type         item_t = logic,
    parameter int unsigned Depth  = 16
) (
    input  logic  clk_i,
    input  logic  rst_ni,
    input  logic  push_i,
    input  item_t item_i,
    input  logic  pop_i,
    output item_t item_o,
    output logic  empty_o,
    output logic  full_o
);

  localparam int unsigned IndexBits = $clog2(Depth);

  item_t items_q[Depth];
  logic [IndexBits:0] head_q, tail_q;

  assign item_o  = items_q[head_q[IndexBits-1:0]];
  assign empty_o = head_q == tail_q;
  assign full_o  = head_q == {~tail_q[IndexBits], tail_q[IndexBits-1:0]};

  always_ff @(posedge clk_i) begin
    if (push_i && !full_o) begin
      items_q[tail_q[IndexBits-1:0]] <= item_i;
      tail_q <= tail_q + 1'b1;
    end
    if (pop_i && !empty_o) head_q <= head_q + 1'b1;
    if (!rst_ni) begin
      head_q <= '0;
      tail_q <= '0;
    end
  end

endmodule
