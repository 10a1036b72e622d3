// Adds up one step's gathered rows in float32, Size elements in a cycle.
module tensor_adder
  import caper_psl_pkg::*;
  import tensor_arithmetic_pkg::*;
  import tensor_element_pkg::*;
  import tensor_pkg::*;
#(
    parameter int unsigned Size = 16
) (
    input  logic          clk_i,
    input  logic          start_i,
    // As for tensor_feeder, but that all of the banks work in step.
    input  logic          go_i,
    output logic          done_o,
    /* verilator lint_off UNUSEDSIGNAL */
    input  step_t         step_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  type_e         kind_i,
    output logic          read_o       [Size],
    output count_t        place_o      [Size],
    input  word_t         word_i       [Size],
    output logic          sum_read_o,
    output count_t        read_place_o,
    input  logic   [31:0] sum_i        [Size],
    output logic          sum_write_o,
    output count_t        write_place_o,
    output logic   [31:0] sum_o        [Size]
);

  count_t bag_q, element_q, entry_q, number, place_q;
  logic running_q, issuing, ends_bag, ends_row;
  logic adding_q, first_q, last_q;
  logic [1:0] ending_q;

  assign issuing = running_q && ending_q == '0;
  assign number = bag_q * step_i.depth + entry_q;
  assign ends_bag = entry_q + 1 >= step_i.depth;
  assign ends_row = element_q + Size >= step_i.filters;
  assign sum_read_o = issuing;
  assign read_place_o = element_q / Size * step_i.pixels[1] + bag_q;
  assign done_o = running_q && ending_q[1];

  always_ff @(posedge clk_i) begin
    {adding_q, first_q, last_q, place_q} <= {issuing, entry_q == '0, ends_bag, read_place_o};
    {sum_write_o, write_place_o} <= {adding_q && last_q, place_q};
    ending_q <= {ending_q[0], issuing && ends_bag && ends_row && bag_q + 1 == step_i.pixels[1]};
    if (issuing) begin
      entry_q <= ends_bag ? '0 : entry_q + 1;
      if (ends_bag) element_q <= ends_row ? '0 : element_q + Size;
      if (ends_bag && ends_row) bag_q <= bag_q + 1;
    end
    if (!running_q) {bag_q, element_q, entry_q} <= '0;
    running_q <= go_i && !done_o && !start_i;
  end

  for (genvar i = 0; i < Size; i++) begin : g_lane
    logic has_term_q;
    float_t so_far;
    assign read_o[i] = issuing && step_i.present[number[7:0]] && element_q + i < step_i.filters;
    assign place_o[i] =
        step_i.places[B] + (number * step_i.filters + element_q + i << width_of(kind_i));
    assign so_far = !first_q ? sum_o[i] : step_i.first ? '0 : sum_i[i];

    always_ff @(posedge clk_i) begin
      has_term_q <= read_o[i];
      if (adding_q) sum_o[i] <= so_far;
      if (has_term_q) sum_o[i] <= fused(widened(word_i[i][31:0], kind_i), One, so_far);
    end
  end

endmodule
