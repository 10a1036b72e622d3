// The vector stage: scale, bias, ReLU and the output's type, for one tile of sums. It does Size
// filters in a cycle if they are neighbours in the output, and otherwise one.
module tensor_vector
  import caper_psl_pkg::*;
  import tensor_arithmetic_pkg::*;
  import tensor_element_pkg::*;
  import tensor_pkg::*;
#(
    parameter int unsigned Size = 16
) (
    input  logic           clk_i,
    input  logic           start_i,
    // Held until done_o, as is all that follows.
    input  logic           go_i,
    output logic           done_o,
    /* verilator lint_off UNUSEDSIGNAL */
    input  step_t          step_i,
    input  header_t        header_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic           integer_i,
    input  logic           has_bias_i,
    input  type_e          bias_kind_i,
    input  format_t        out_format_i,
    input  count_t         out_place_i,
    output logic           sum_read_o,
    output count_t         sum_place_o,
    input  logic    [31:0] sum_i       [Size],
    output logic           bias_read_o [Size],
    output count_t         bias_place_o[Size],
    input  word_t          bias_word_i [Size],
    output write_t         write_o,
    output line_t          write_data_o
);

  typedef logic [$clog2(Size)-1:0] bank_t;

  count_t y_q, x_q, filter_q, pixel_q, lanes, lanes_q, place_q, bias_offset;
  bank_t bank_q;
  logic running_q, issuing, ends_pixel, ends_row;
  logic [1:0] ending_q, width;

  function automatic count_t offset_in(count_t [3:1] strides);
    return filter_q * strides[Channel] + y_q * strides[Height] + x_q * strides[Width];
  endfunction

  assign issuing = running_q && ending_q == '0;
  assign width = width_of(out_format_i.kind);
  assign lanes =
      step_i.local_strides[Out][Channel] > 1 ? 1 : least(Size, step_i.filters - filter_q);
  assign ends_pixel = filter_q + lanes == step_i.filters;
  assign ends_row = ends_pixel && x_q + 1 == step_i.pixels[1];
  assign sum_read_o = issuing;
  assign sum_place_o = filter_q / Size * step_i.pixels[0] * step_i.pixels[1] + pixel_q;
  assign bias_offset = offset_in(step_i.local_strides[Bias][3:1]);
  assign done_o = running_q && ending_q[1];

  for (genvar i = 0; i < Size; i++) begin : g_port
    assign bias_read_o[i] = issuing && has_bias_i && i < lanes;
    assign bias_place_o[i] = step_i.places[Bias] +
        (bias_offset + i * step_i.local_strides[Bias][Channel] << width_of(bias_kind_i));
  end

  function automatic line_t results();
    logic [127:0][7:0] bytes = '0;
    logic [63:0][15:0] halves = '0;
    logic [31:0][31:0] words = '0;
    for (int i = 0; i < Size; i++) begin
      if (i < lanes_q) begin
        words[i] = result_of(sum_i[bank_q+bank_t'(i)], integer_i,
                            has_bias_i ? bias_word_i[i][31:0] : MinusZero,
                            has_bias_i ? bias_kind_i : Float32, header_i.scale, header_i.relu,
                            header_i.clip, out_format_i);
        {halves[i], bytes[i]} = {words[i][15:0], words[i][7:0]};
      end
    end
    return width == 2'd0 ? bytes : width == 2'd1 ? halves : words;
  endfunction

  always_ff @(posedge clk_i) begin
    lanes_q <= issuing ? lanes : '0;
    ending_q <= {ending_q[0], issuing && ends_row && y_q + 1 == step_i.pixels[0]};
    if (issuing) begin
      bank_q <= bank_t'(filter_q);
      place_q <= out_place_i + (offset_in(step_i.local_strides[Out][3:1]) << width);
      filter_q <= ends_pixel ? '0 : filter_q + lanes;
      pixel_q <= pixel_q + count_t'(ends_pixel);
      x_q <= ends_row ? '0 : x_q + count_t'(ends_pixel);
      y_q <= y_q + count_t'(ends_row);
    end
    write_o <= {lanes_q != '0, place_q, 8'(lanes_q << width)};
    if (lanes_q != '0) write_data_o <= results();
    if (!running_q) {y_q, x_q, filter_q, pixel_q} <= '0;
    running_q <= go_i && !done_o && !start_i;
  end

endmodule
