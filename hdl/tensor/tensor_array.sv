// A weight-stationary systolic array. Row r's activations come r cycles late, column c's sums c
// cycles late, and the weight of cell (r, c) is on its column's bus r + c cycles late. So new
// weights follow the last activations in, and the array never stops to load them.
module tensor_array
  import tensor_element_pkg::*;
#(
    parameter int unsigned Size = 16
) (
    input  logic            clk_i,
    input  logic            integer_i,
    input  logic            valid_i     [Size],
    input  logic            first_i     [Size],
    input  operand_t        activation_i[Size],
    input  operand_t        weight_i    [Size],
    input  logic     [31:0] sum_i       [Size],
    // Size cycles after sum_i.
    output logic     [31:0] sum_o       [Size]
);

  for (genvar r = 0; r < Size; r++) begin : g_row
    for (genvar c = 0; c < Size; c++) begin : g_column
      localparam int unsigned Left = c > 0 ? c - 1 : 0, Above = r > 0 ? r - 1 : 0;
      // Those of the last column lead nowhere.
      /* verilator lint_off UNUSEDSIGNAL */
      logic valid, first;
      operand_t activation;
      /* verilator lint_on UNUSEDSIGNAL */
      logic [31:0] sum;

      tensor_cell multiply_add (
          .clk_i,
          .integer_i,
          .valid_i     (c == 0 ? valid_i[r] : g_row[r].g_column[Left].valid),
          .first_i     (c == 0 ? first_i[r] : g_row[r].g_column[Left].first),
          .activation_i(c == 0 ? activation_i[r] : g_row[r].g_column[Left].activation),
          .weight_i    (weight_i[c]),
          .sum_i       (r == 0 ? sum_i[c] : g_row[Above].g_column[c].sum),
          .valid_o     (valid),
          .first_o     (first),
          .activation_o(activation),
          .sum_o       (sum)
      );
    end
  end

  for (genvar c = 0; c < Size; c++) begin : g_bottom
    assign sum_o[c] = g_row[Size-1].g_column[c].sum;
  end

endmodule
