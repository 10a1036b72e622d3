// A group of lookups as they lie in memory, into which their answers are written.
module kv_group
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
  import kv_pkg::*;
(
    input  logic       clk_i,
    input  beat_t      fill_i,
    input  half_line_t fill_data_i,
    input  beat_t      drain_i,
    output half_line_t drain_data_o,
    input  index_t     index_i,
    output lookup_t    lookup_o,
    input  answer_t    answer_i
);

  half_line_t halves_q[128];
  half_line_t drained_q;

  for (genvar word = 0; word < 3; word++) begin : g_words
    assign lookup_o[64*word+:64] = word_of(halves_q[index_i[7:1]], {index_i[0], 2'(word)});
  end

  always_ff @(posedge clk_i) begin
    if (fill_i.valid) begin
      halves_q[{fill_i.id[5:0], fill_i.half}] <= fill_data_i;
    end else if (answer_i.valid) begin
      halves_q[answer_i.index[7:1]][{!answer_i.index[0], 8'd0}+:64] <=
          swap_bytes({size_t'(answer_i.outcome), answer_i.value_size});
    end
    if (drain_i.valid) drained_q <= halves_q[{drain_i.id[5:0], drain_i.half}];
    drain_data_o <= drained_q;
  end

  logic unused_ids;
  assign unused_ids = ^{fill_i.id[7:6], drain_i.id[7:6]};

endmodule
