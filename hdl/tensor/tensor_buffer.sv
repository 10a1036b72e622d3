// Part of the scratchpad. It takes up to a line at any place in a cycle, since odd and even lines
// are in different banks. Each read port gives, a cycle later, the bytes from its place to the end
// of their aligned word.
module tensor_buffer
  import caper_psl_pkg::*;
  import tensor_pkg::*;
#(
    parameter int unsigned Bytes = 1024,
    parameter int unsigned Ports = 1
) (
    input  logic   clk_i,
    input  write_t write_i,
    input  line_t  data_i,
    input  logic   read_i [Ports],
    input  count_t place_i[Ports],
    output word_t  word_o [Ports]
);

  localparam int unsigned Depth = Bytes / 256 + 2;
  typedef logic [$clog2(Depth)-1:0] row_t;

  line_t even_q[Depth], odd_q[Depth];

  // What `old` becomes, as the first line of the write or as the second.
  function automatic line_t merged(line_t old, logic second);
    logic [6:0] offset = write_i.place[6:0];
    logic [255:0] enables = ~('1 << write_i.bytes) << offset;
    line_t moved = second ? data_i >> {8'd128 - 8'(offset), 3'd0} : data_i << {offset, 3'd0};
    logic [127:0] wanted = second ? enables[255:128] : enables[127:0];
    for (int word = 0; word < 16; word++) begin
      word_t mask = '0;
      for (int i = 0; i < 8; i++) mask[8*i+:8] = {8{wanted[8*word+i]}};
      moved[word] = moved[word] & mask | old[word] & ~mask;
    end
    return moved;
  endfunction

  row_t even_row, odd_row;
  logic begins_odd, crosses;
  assign begins_odd = write_i.place[7];
  assign crosses = 9'(write_i.place[6:0]) + 9'(write_i.bytes) > 9'd128;
  assign odd_row = row_t'(write_i.place >> 8);
  assign even_row = odd_row + row_t'(begins_odd);

  always_ff @(posedge clk_i) begin
    if (write_i.valid && (crosses || !begins_odd)) begin
      even_q[even_row] <= merged(even_q[even_row], begins_odd);
    end
    if (write_i.valid && (crosses || begins_odd)) begin
      odd_q[odd_row] <= merged(odd_q[odd_row], !begins_odd);
    end
  end

  for (genvar p = 0; p < Ports; p++) begin : g_port
    row_t row;
    assign row = row_t'(place_i[p] >> 8);
    always_ff @(posedge clk_i) begin
      if (read_i[p]) begin
        word_o[p] <= (place_i[p][7] ? odd_q[row][place_i[p][6:3]] : even_q[row][place_i[p][6:3]]) >>
            {place_i[p][2:0], 3'd0};
      end
    end
  end

endmodule
