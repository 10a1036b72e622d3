// Counts command credits: room_i after a reset, less one for each command, plus what each
// response returns.
module caper_credits (
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic [7:0] room_i,
    input  logic       spend_i,
    input  logic       refund_i,
    input  logic [8:0] refund_credits_i,
    output logic       available_o
);

  logic signed [9:0] credits_d, credits_q;

  assign available_o = credits_q > 0;

  always_comb begin
    credits_d = credits_q;
    if (spend_i) credits_d -= 10'sd1;
    if (refund_i) credits_d += {refund_credits_i[8], refund_credits_i};
  end

  always_ff @(posedge clk_i) credits_q <= rst_ni ? credits_d : {2'b00, room_i};

endmodule
