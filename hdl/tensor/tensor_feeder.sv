// Takes one step through the array. A pass holds Size taps of Size filters, and streams the pixels
// past them. The taps' addresses are made on the way, which is what lowers a convolution.
module tensor_feeder
  import caper_psl_pkg::*;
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
    output logic           entering_o,
    /* verilator lint_off UNUSEDSIGNAL */
    input  step_t          step_i,
    input  window_t        window_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  format_t        a_format_i,
    input  format_t        b_format_i,
    input  logic           integer_i,
    // A port of A's buffer for each row, and of B's for each column.
    output logic           a_read_o     [Size],
    output count_t         a_place_o    [Size],
    input  word_t          a_word_i     [Size],
    output logic           b_read_o     [Size],
    output count_t         b_place_o    [Size],
    input  word_t          b_word_i     [Size],
    // A bank of sums for each column.
    output logic           sum_read_o   [Size],
    output count_t         read_place_o [Size],
    input  logic    [31:0] sum_i        [Size],
    output logic           sum_write_o  [Size],
    output count_t         write_place_o[Size],
    output logic    [31:0] sum_o        [Size]
);

  // A sum is back in its bank this long after it was read, so no pass is shorter.
  localparam int unsigned ShortestPass = Size + 2;
  localparam int unsigned Stages = 2 * Size + 2;

  // A pixel's y and x are in the tile without its padding, so they wrap round in that.
  typedef struct packed {
    count_t offset;
    count_t y;
    count_t x;
  } spot_t;

  // Index n of each is what began n cycles ago.
  logic [Stages-1:0] valid_q;
  logic [Size+1:0] first_q, fresh_q;
  logic [Size-1:0][31:0] weight_offset_q, columns_q;
  logic [Stages-1:0][31:0] sum_place_q;
  spot_t [Size-1:0] pixel_q;
  spot_t tap_q;

  typedef enum logic [1:0] {
    Idle,
    Stream,
    Drain
  } state_e;

  state_e state_q;
  count_t cycle_q, pixels_q, y_q, x_q, channel_q, tap_y_q, tap_x_q, filter_q, sum_base_q;
  logic fresh_pass_q;
  axes_t a_strides, b_strides;

  assign a_strides = step_i.local_strides[A];
  assign b_strides = step_i.local_strides[B];
  assign done_o = state_q == Drain && cycle_q == Stages;
  assign entering_o = valid_q[0];

  function automatic spot_t spot_at(count_t channel, count_t y, count_t x);
    return {channel * a_strides[Channel] + y * a_strides[Height] + x * a_strides[Width], y, x};
  endfunction

  task automatic send_pixel();
    logic ends_row = x_q + 1 == step_i.pixels[1];
    valid_q[0] <= 1'b1;
    first_q[0] <= cycle_q == '0;
    fresh_q[0] <= fresh_pass_q && step_i.first;
    sum_place_q[0] <= sum_base_q + cycle_q;
    pixel_q[0] <= spot_at('0, y_q * window_i.stride[0] - step_i.skipped[0],
                          x_q * window_i.stride[1] - step_i.skipped[1]);
    x_q <= ends_row ? '0 : x_q + 1;
    y_q <= y_q + count_t'(ends_row);
  endtask

  // Beyond the last tap it sends one with no columns.
  task automatic send_tap();
    logic ends_row = tap_x_q + 1 == window_i.kernel[1];
    logic ends_channel = ends_row && tap_y_q + 1 == window_i.kernel[0];
    tap_q <= spot_at(channel_q, tap_y_q * window_i.dilation[0], tap_x_q * window_i.dilation[1]);
    weight_offset_q[0] <= filter_q * b_strides[Filter] + channel_q * b_strides[Channel] +
        tap_y_q * b_strides[Height] + tap_x_q * b_strides[Width];
    columns_q[0] <= step_i.filters - filter_q;
    tap_x_q <= ends_row ? '0 : tap_x_q + 1;
    tap_y_q <= ends_channel ? '0 : tap_y_q + count_t'(ends_row);
    channel_q <= channel_q + count_t'(ends_channel);
  endtask

  always_ff @(posedge clk_i) begin
    valid_q <= valid_q << 1;
    if (state_q != Idle) begin
      {first_q, fresh_q} <= {first_q << 1, fresh_q << 1};
      sum_place_q <= sum_place_q << 32;
      weight_offset_q <= weight_offset_q << 32;
      columns_q <= columns_q << 32;
      pixel_q <= pixel_q << $bits(spot_t);
    end
    cycle_q <= cycle_q + 1;
    case (state_q)
      Idle: begin
        {cycle_q, y_q, x_q, channel_q, tap_y_q, tap_x_q, filter_q, sum_base_q} <= '0;
        pixels_q <= step_i.pixels[0] * step_i.pixels[1];
        fresh_pass_q <= 1'b1;
        if (go_i) state_q <= Stream;
      end
      Stream: begin
        if (cycle_q < pixels_q) send_pixel();
        if (cycle_q < Size && channel_q != step_i.depth) send_tap();
        if (cycle_q + 1 >= pixels_q && cycle_q + 1 >= ShortestPass) begin
          {cycle_q, y_q, x_q} <= '0;
          fresh_pass_q <= channel_q == step_i.depth;
          if (channel_q == step_i.depth) begin
            channel_q <= '0;
            filter_q <= filter_q + Size;
            sum_base_q <= sum_base_q + pixels_q;
            if (filter_q + Size >= step_i.filters) state_q <= Drain;
          end
        end
      end
      default: if (done_o) state_q <= Idle;
    endcase
    if (start_i) begin
      state_q <= Idle;
      valid_q <= '0;
    end
  end

  logic valid[Size], first[Size];
  operand_t activations_q[Size], weights_q[Size];
  logic [31:0] sums_above[Size];

  for (genvar i = 0; i < Size; i++) begin : g_edge
    // Row i's tap is sent just as the pass's first pixel reaches it.
    spot_t held_q, tap;
    logic held_exists_q, exists, inside_q, weight_exists_q;
    assign tap = first_q[i] ? tap_q : held_q;
    assign exists = first_q[i] ? columns_q[0] != '0 : held_exists_q;
    assign a_read_o[i] = valid_q[i] && exists && pixel_q[i].y + tap.y < step_i.covered[0] &&
        pixel_q[i].x + tap.x < step_i.covered[1];
    assign a_place_o[i] =
        step_i.places[A] + (pixel_q[i].offset + tap.offset << width_of(a_format_i.kind));
    assign b_read_o[i] = state_q != Idle && columns_q[i] > i;
    assign b_place_o[i] = step_i.places[B] +
        (weight_offset_q[i] + i * b_strides[Filter] << width_of(b_format_i.kind));

    always_ff @(posedge clk_i) begin
      held_q <= tap;
      held_exists_q <= exists;
      inside_q <= a_read_o[i];
      weight_exists_q <= b_read_o[i];
      // A tap that doesn't exist adds +0 times -0, which leaves even a sum of -0 as it is.
      activations_q[i] <= '0;
      weights_q[i] <= integer_i ? '0 : 16'h8000;
      if (inside_q) activations_q[i] <= operand_of(a_word_i[i][31:0], a_format_i, integer_i);
      if (weight_exists_q) weights_q[i] <= operand_of(b_word_i[i][31:0], b_format_i, integer_i);
    end

    assign valid[i] = valid_q[i+2];
    assign first[i] = first_q[i+2];
    assign sum_read_o[i] = valid_q[i+1];
    assign read_place_o[i] = sum_place_q[i+1];
    assign sums_above[i] = fresh_q[i+2] ? '0 : sum_i[i];
    assign sum_write_o[i] = valid_q[Size+i+2];
    assign write_place_o[i] = sum_place_q[Size+i+2];
  end

  tensor_array #(
      .Size(Size)
  ) array (
      .clk_i,
      .integer_i,
      .valid_i     (valid),
      .first_i     (first),
      .activation_i(activations_q),
      .weight_i    (weights_q),
      .sum_i       (sums_above),
      .sum_o
  );

endmodule
