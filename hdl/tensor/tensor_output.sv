// The two buffers of results, and their way to the shell.
module tensor_output
  import caper_psl_pkg::*;
  import tensor_pkg::*;
#(
    parameter int unsigned Bytes = 1024
) (
    input  logic       clk_i,
    input  write_t     write_i,
    input  line_t      data_i,
    // Any 64 bytes, two cycles later.
    input  logic       drain_i,
    input  count_t     place_i,
    output half_line_t data_o
);

  localparam int unsigned Words = 9;

  logic read[Words], aligning_q;
  count_t place[Words];
  word_t words[Words];
  logic [2:0] offset_q;

  for (genvar i = 0; i < Words; i++) begin : g_word
    assign read[i]  = drain_i;
    assign place[i] = (place_i & ~32'd7) + 8 * i;
  end

  tensor_buffer #(
      .Bytes(Bytes),
      .Ports(Words)
  ) buffer (
      .clk_i,
      .write_i,
      .data_i,
      .read_i (read),
      .place_i(place),
      .word_o (words)
  );

  always_ff @(posedge clk_i) begin
    {aligning_q, offset_q} <= {drain_i, place_i[2:0]};
    if (aligning_q) begin
      for (int i = 0; i < 8; i++) begin
        data_o[511-64*i-:64] <= swap_bytes(word_from(words[i], words[i+1], offset_q));
      end
    end
  end

endmodule
