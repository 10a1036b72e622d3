// The part of the scratchpad that holds sums: two tiles, in a bank for each column of the array.
module tensor_sums
  import tensor_pkg::*;
#(
    parameter int unsigned Size = 16,
    parameter int unsigned Capacity = 1024
) (
    input  logic          clk_i,
    // The tile that is being summed.
    input  logic          side_i,
    input  logic          read_i         [Size],
    input  count_t        read_place_i   [Size],
    output logic   [31:0] sum_o          [Size],
    input  logic          write_i        [Size],
    input  count_t        write_place_i  [Size],
    input  logic   [31:0] sum_i          [Size],
    // The tile that the vector stage has.
    input  logic          vector_side_i,
    input  logic          vector_read_i,
    input  count_t        vector_place_i,
    output logic   [31:0] vector_sum_o   [Size]
);

  localparam int unsigned Depth = Capacity / Size;
  typedef logic [$clog2(2*Depth)-1:0] row_t;

  function automatic row_t row_of(logic side, count_t place);
    return row_t'(place + (side ? Depth : 0));
  endfunction

  for (genvar i = 0; i < Size; i++) begin : g_bank
    logic [31:0] sums_q[2*Depth];
    // Version 5.032 of Verilator fails on a call in the target of an assignment.
    row_t write_row;
    assign write_row = row_of(side_i, write_place_i[i]);
    always_ff @(posedge clk_i) begin
      if (write_i[i]) sums_q[write_row] <= sum_i[i];
      if (read_i[i]) sum_o[i] <= sums_q[row_of(side_i, read_place_i[i])];
      if (vector_read_i) vector_sum_o[i] <= sums_q[row_of(vector_side_i, vector_place_i)];
    end
  end

endmodule
