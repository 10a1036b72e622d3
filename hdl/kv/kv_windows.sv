// The lanes' buffers. The sequencer reads two words at any byte, and writes leave realigned.
module kv_windows
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
  import kv_pkg::*;
(
    input  logic             clk_i,
    input  beat_t            fill_i,
    input  half_line_t       fill_data_i,
    input  beat_t            drain_i,
    output half_line_t       drain_data_o,
    input  lane_t            lane_i,
    input  place_t     [1:0] place_i,
    output word_t      [1:0] word_o,
    // For that lane's next write: where the start of its first line would lie in the window.
    input  logic             aim_i,
    input  place_t           aim_place_i
);

  half_line_t halves_q[16*Lanes];
  place_t aim_q[Lanes];

  for (genvar port = 0; port < 2; port++) begin : g_ports
    logic [6:0] first, second;
    assign first = place_i[port][9:3];
    assign second = first + 1'b1;
    assign word_o[port] = word_from(
        word_of(halves_q[{lane_i, first[6:3]}], first[2:0]),
        word_of(halves_q[{lane_i, second[6:3]}], second[2:0]),
        place_i[port][2:0]
    );
  end

  lane_t drain_lane;
  place_t drain_place;
  assign drain_lane  = drain_i.id[7:3];
  assign drain_place = aim_q[drain_lane] + {drain_i.id[2:0], drain_i.half, 6'd0};

  half_line_t first_q, second_q;
  logic [5:0] shift_q;
  logic align_q;

  always_ff @(posedge clk_i) begin
    if (fill_i.valid) halves_q[{fill_i.id, fill_i.half}] <= fill_data_i;
    if (aim_i) aim_q[lane_i] <= aim_place_i;
    align_q <= drain_i.valid;
    if (drain_i.valid) begin
      first_q  <= halves_q[{drain_lane, drain_place[9:6]}];
      second_q <= halves_q[{drain_lane, 4'(drain_place[9:6] + 1'b1)}];
      shift_q  <= drain_place[5:0];
    end
    if (align_q) drain_data_o <= half_line_from(first_q, second_q, shift_q);
  end

endmodule
