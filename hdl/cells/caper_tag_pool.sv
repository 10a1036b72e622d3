// Lends the tags 0 to Tags - 1. Tags is a power of two from 2 to 128.
module caper_tag_pool
  import caper_psl_pkg::*;
#(
    parameter int unsigned Tags = 64
) (
    input  logic clk_i,
    input  logic rst_ni,
    output logic available_o,
    output tag_t tag_o,
    input  logic take_i,
    input  logic give_i,
    input  tag_t tag_i,
    output logic all_free_o
);

  // Counting through the tags once saves filling the queue at reset.
  tag_t never_lent_q, lent_q, returned;
  logic from_queue, unused_empty, unused_full;

  assign from_queue = never_lent_q == tag_t'(Tags);
  assign available_o = lent_q != tag_t'(Tags);
  assign all_free_o = lent_q == '0;
  assign tag_o = from_queue ? returned : never_lent_q;

  caper_fifo #(
      .item_t(tag_t),
      .Depth (Tags)
  ) returned_tags (
      .clk_i,
      .rst_ni,
      .push_i (give_i),
      .item_i (tag_i),
      .pop_i  (take_i && from_queue),
      .item_o (returned),
      .empty_o(unused_empty),
      .full_o (unused_full)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      never_lent_q <= '0;
      lent_q <= '0;
    end else begin
      if (take_i && !from_queue) never_lent_q <= never_lent_q + 1'b1;
      lent_q <= lent_q + tag_t'(take_i) - tag_t'(give_i);
    end
  end

endmodule
