// The operands' buffers, the array, the gather's adders, the sums and the vector stage.
module tensor_datapath
  import caper_psl_pkg::*;
  import tensor_element_pkg::*;
  import tensor_pkg::*;
#(
    parameter int unsigned Size = 16,
    parameter int unsigned Capacity = 1024
) (
    input  logic          clk_i,
    input  logic          start_i,
    input  header_t       header_i,
    input  format_t [3:0] formats_i,
    input  logic          has_bias_i,
    input  logic          integer_i,
    // Tiles as they arrive.
    input  write_t        load_i,
    input  logic    [1:0] load_slot_i,
    input  line_t         load_data_i,
    // For tensor_gather.
    input  logic          entry_read_i,
    input  count_t        entry_place_i,
    output word_t         entry_o,
    // The step that is being summed, and in which tile of sums.
    input  logic          sum_go_i,
    input  logic          sum_side_i,
    input  step_t         sum_step_i,
    output logic          sum_done_o,
    output logic          entering_o,
    // The same for the vector stage.
    input  logic          vector_go_i,
    input  logic          vector_side_i,
    input  step_t         vector_step_i,
    input  count_t        result_place_i,
    output logic          vector_done_o,
    output write_t        result_o,
    output line_t         result_data_o
);

  logic gathers, fed, added, adder_read, adder_write, vector_read;
  count_t adder_read_place, adder_write_place, vector_place;
  assign gathers = header_i.code == CodeEmbedding;
  assign sum_done_o = fed || added;

  // Index 0 is A's buffer, 1 is B's and 2 the bias's.
  for (genvar n = 0; n < 3; n++) begin : g_operand
    logic read[Size];
    count_t place[Size];
    word_t word[Size];

    tensor_buffer #(
        .Bytes(8 * Capacity),
        .Ports(Size)
    ) buffer (
        .clk_i,
        .write_i({load_i.valid && load_slot_i == n + 1, load_i.place, load_i.bytes}),
        .data_i (load_data_i),
        .read_i (read),
        .place_i(place),
        .word_o (word)
    );
  end

  logic a_read[Size], b_read[Size], row_read[Size];
  count_t a_place[Size], b_place[Size], row_place[Size];
  logic array_read[Size], array_write[Size], sum_read[Size], sum_write[Size];
  count_t array_read_place[Size], array_write_place[Size], read_place[Size], write_place[Size];
  logic [31:0] old_sums[Size], array_sums[Size], adder_sums[Size], new_sums[Size], final_sums[Size];

  assign entry_o = g_operand[0].word[0];
  for (genvar i = 0; i < Size; i++) begin : g_share
    assign g_operand[0].read[i] = gathers && i == 0 ? entry_read_i : a_read[i];
    assign g_operand[0].place[i] = gathers && i == 0 ? entry_place_i : a_place[i];
    assign g_operand[1].read[i] = gathers ? row_read[i] : b_read[i];
    assign g_operand[1].place[i] = gathers ? row_place[i] : b_place[i];
    assign sum_read[i] = gathers ? adder_read : array_read[i];
    assign read_place[i] = gathers ? adder_read_place : array_read_place[i];
    assign sum_write[i] = gathers ? adder_write : array_write[i];
    assign write_place[i] = gathers ? adder_write_place : array_write_place[i];
    assign new_sums[i] = gathers ? adder_sums[i] : array_sums[i];
  end

  tensor_feeder #(
      .Size(Size)
  ) feeder (
      .clk_i,
      .start_i,
      .go_i         (sum_go_i && !gathers),
      .done_o       (fed),
      .entering_o,
      .step_i       (sum_step_i),
      .window_i     (header_i.window),
      .a_format_i   (formats_i[A]),
      .b_format_i   (formats_i[B]),
      .integer_i,
      .a_read_o     (a_read),
      .a_place_o    (a_place),
      .a_word_i     (g_operand[0].word),
      .b_read_o     (b_read),
      .b_place_o    (b_place),
      .b_word_i     (g_operand[1].word),
      .sum_read_o   (array_read),
      .read_place_o (array_read_place),
      .sum_i        (old_sums),
      .sum_write_o  (array_write),
      .write_place_o(array_write_place),
      .sum_o        (array_sums)
  );

  tensor_adder #(
      .Size(Size)
  ) adder (
      .clk_i,
      .start_i,
      .go_i         (sum_go_i && gathers),
      .done_o       (added),
      .step_i       (sum_step_i),
      .kind_i       (formats_i[B].kind),
      .read_o       (row_read),
      .place_o      (row_place),
      .word_i       (g_operand[1].word),
      .sum_read_o   (adder_read),
      .read_place_o (adder_read_place),
      .sum_i        (old_sums),
      .sum_write_o  (adder_write),
      .write_place_o(adder_write_place),
      .sum_o        (adder_sums)
  );

  tensor_sums #(
      .Size(Size),
      .Capacity(Capacity)
  ) sums (
      .clk_i,
      .side_i        (sum_side_i),
      .read_i        (sum_read),
      .read_place_i  (read_place),
      .sum_o         (old_sums),
      .write_i       (sum_write),
      .write_place_i (write_place),
      .sum_i         (new_sums),
      .vector_side_i,
      .vector_read_i (vector_read),
      .vector_place_i(vector_place),
      .vector_sum_o  (final_sums)
  );

  tensor_vector #(
      .Size(Size)
  ) vector (
      .clk_i,
      .start_i,
      .go_i        (vector_go_i),
      .done_o      (vector_done_o),
      .step_i      (vector_step_i),
      .header_i,
      .integer_i,
      .has_bias_i,
      .bias_kind_i (formats_i[Bias].kind),
      .out_format_i(formats_i[Out]),
      .out_place_i (result_place_i),
      .sum_read_o  (vector_read),
      .sum_place_o (vector_place),
      .sum_i       (final_sums),
      .bias_read_o (g_operand[2].read),
      .bias_place_o(g_operand[2].place),
      .bias_word_i (g_operand[2].word),
      .write_o     (result_o),
      .write_data_o(result_data_o)
  );

endmodule
