// Fetches a group's short keys ahead of the lanes. Neighbouring keys tend to share lines, and reads
// of one line would wait for each other, so a line that the key before has is not read again.
module kv_keys
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
  import kv_pkg::*;
(
    input  logic       clk_i,
    input  logic       begin_i,
    // The lookup at index_i is dealt with in each cycle with step_i high.
    input  logic       step_i,
    input  index_t     index_i,
    input  lookup_t    lookup_i,
    output transfer_t  transfer_o,
    input  beat_t      fill_i,
    input  half_line_t fill_data_i,
    // Whether that lookup's key is here, and its word at a byte of the key's own lines.
    output logic       held_o,
    input  logic [7:0] place_i,
    output word_t      word_o
);

  localparam count_t Lines = 256;

  half_line_t halves_q[2*Lines];
  logic held_q[256];
  id_t line_q[256];
  count_t used_q, fresh;
  logic [56:0] last_line_q, first_line;
  logic straddles, shares, fits;

  assign first_line = lookup_i.key[63:7];
  assign straddles = 9'(lookup_i.key[6:0]) + 9'(lookup_i.key_size) > 128;
  assign shares = used_q != '0 && first_line == last_line_q;
  assign fresh = count_t'(!shares) + count_t'(straddles);
  assign fits = lookup_i.key_size != '0 && lookup_i.key_size <= KeyBytes && used_q + fresh <= Lines;
  assign transfer_o = {
    step_i && fits && fresh != '0, id_t'(used_q), 2'b00, 7'(fresh), 7'd0, first_line + 57'(shares), 7'd0
  };

  always_ff @(posedge clk_i) begin
    if (fill_i.valid) halves_q[{fill_i.id, fill_i.half}] <= fill_data_i;
    if (step_i) begin
      held_q[index_i] <= fits;
      line_q[index_i] <= id_t'(used_q) - id_t'(shares);
      if (fits) {used_q, last_line_q} <= {used_q + fresh, first_line + 57'(straddles)};
    end
    if (begin_i) used_q <= '0;
  end

  logic [11:0] first, second;
  assign first = {line_q[index_i], 4'd0} + 12'(place_i[7:3]);
  assign second = first + 1'b1;
  assign held_o = held_q[index_i];
  assign word_o = word_from(
      word_of(halves_q[first[11:3]], first[2:0]), word_of(halves_q[second[11:3]], second[2:0]), place_i[2:0]
  );

  logic unused_fields;
  assign unused_fields = ^{lookup_i.capacity, lookup_i.buffer};

endmodule
