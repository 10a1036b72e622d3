// One cell of the array. Its weight stays, activations pass to the right, and sums pass down.
module tensor_cell
  import tensor_arithmetic_pkg::*;
  import tensor_element_pkg::*;
(
    input  logic            clk_i,
    input  logic            integer_i,
    input  logic            valid_i,
    // With the first activation of a pass, the cell takes its weight from the column's bus.
    input  logic            first_i,
    input  operand_t        weight_i,
    input  operand_t        activation_i,
    input  logic     [31:0] sum_i,
    output logic            valid_o,
    output logic            first_o,
    output operand_t        activation_o,
    output logic     [31:0] sum_o
);

  operand_t weight_q, weight;
  assign weight = first_i ? weight_i : weight_q;

  always_ff @(posedge clk_i) begin
    valid_o <= valid_i;
    if (valid_i) begin
      first_o <= first_i;
      activation_o <= activation_i;
      weight_q <= weight;
      if (integer_i) sum_o <= sum_i + 32'(signed'(activation_i[8:0]) * signed'(weight[8:0]));
      else sum_o <= fused({activation_i, 16'd0}, {weight, 16'd0}, sum_i);
    end
  end

endmodule
