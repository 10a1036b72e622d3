// One cell of tensor-rtl's array, and the arithmetic of its vector stage.
module tensor_arithmetic
  import tensor_arithmetic_pkg::*;
(
    input  logic        clk,
    input  logic        as_integer,
    input  logic [31:0] a,
    input  logic [31:0] b,
    input  logic [31:0] c,
    output logic [31:0] cell_sum,
    output logic [31:0] wide_sum,
    output logic [31:0] converted,
    output logic [15:0] half
);

  tensor_cell multiply_add (
      .clk_i       (clk),
      .integer_i   (as_integer),
      .valid_i     (1'b1),
      .first_i     (1'b1),
      .weight_i    (b[31:16]),
      .activation_i(a[31:16]),
      .sum_i       (c),
      .valid_o     (),
      .first_o     (),
      .activation_o(),
      .sum_o       (cell_sum)
  );

  always_ff @(posedge clk) begin
    wide_sum <= fused(a, b, c);
    converted <= from_integer(c);
    half <= to_half(c);
  end

endmodule
