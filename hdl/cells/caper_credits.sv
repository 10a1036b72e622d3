// Counts command credits: room_i, less one for each command, plus what each response returns.
// room_i may change until the AFU is started, so it is not latched at the reset.
module caper_credits (
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic [7:0] room_i,
    input  logic       spend_i,
    input  logic       refund_i,
    input  logic [8:0] refund_credits_i,
    output logic       available_o
);

  logic signed [9:0] spent_d, spent_q;

  assign available_o = spent_q < $signed({2'b00, room_i});

  always_comb begin
    spent_d = spent_q;
    if (spend_i) spent_d += 10'sd1;
    if (refund_i) spent_d -= {refund_credits_i[8], refund_credits_i};
  end

  always_ff @(posedge clk_i) spent_q <= rst_ni ? spent_d : '0;

endmodule
