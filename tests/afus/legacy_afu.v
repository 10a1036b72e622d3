// An AFU in the style of those in the wild, leaning on every habit of IBM's simulator that they do.
// It reads the line at its WED and writes it, inverted, to the line after.
module afu (
    input ha_pclock,
    output reg ah_cvalid, output [0:7] ah_ctag, output reg [0:12] ah_com, output [0:2] ah_cabt,
    output [0:63] ah_cea, output [0:15] ah_cch, output reg [0:11] ah_csize, input [0:7] ha_croom,
    output ah_ctagpar, ah_compar, ah_ceapar, ah_mmdatapar, ah_jcack, ah_tbreq, ah_paren,
    input ha_brvalid, ha_brtagpar, ha_bwvalid, ha_bwtagpar, ha_rvalid, ha_rtagpar,
    input [0:7] ha_brtag, ha_bwtag, ha_bwpar, ha_rtag, ha_response, ha_jcom,
    input [0:5] ha_brad, ha_bwad, output [0:3] ah_brlat, output reg [0:511] ah_brdata,
    output [0:7] ah_brpar, input [0:511] ha_bwdata, input [0:8] ha_rcredits,
    input ha_mmval, ha_mmcfg, ha_mmrnw, ha_mmdw, ha_mmadpar, ha_mmdatapar,
    input [0:23] ha_mmad, input [0:63] ha_mmdata, ha_jea,
    output reg ah_mmack, output [0:63] ah_mmdata, output [0:63] ah_jerror,
    input ha_jval, ha_jcompar, ha_jeapar, output reg ah_jrunning, ah_jdone,
    output [0:2] ah_cpad
);
  reg [0:511] first, second;
  reg [0:2] step;
  reg [0:4] reset_left;
  reg was_running, second_beat, asked;

  // Parity is off, and wrong. ah_jcack, ah_jerror and ah_cpad aren't driven.
  assign {ah_paren, ah_ctagpar, ah_compar, ah_ceapar, ah_mmdatapar, ah_brpar} = 0;
  assign {ah_cabt, ah_cch, ah_tbreq} = 0;
  assign ah_brlat = 1;
  assign ah_ctag = step;
  // ha_jea must hold all through the job, and ha_mmad until the acknowledge.
  assign ah_cea = ha_jea + (step > 1 ? 128 : 0);
  // It declares a configuration record, which reads as 0.
  assign ah_mmdata = ha_mmad == 0 ? 64'h0000_0001_0001_0010 : 0;

  always @(posedge ha_pclock) begin
    asked <= ha_mmval & ha_mmcfg;
    ah_mmack <= asked;
    // A Reset in mid-job pulses ah_jdone twice, and the AFU is deaf until the second.
    was_running <= ah_jrunning;
    ah_jdone <= reset_left == 1 || (was_running && !ah_jrunning);
    if (reset_left != 0) begin
      reset_left <= reset_left - 1;
      step <= 0;
    end else if (ha_jval && ha_jcom == 8'h90) ah_jrunning <= #1 1;
    if (ha_jval && ha_jcom == 8'h80) {ah_jrunning, reset_left} <= 31;

    ah_cvalid <= 0;
    // read_cl_na asks for less than a line.
    if (ah_jrunning && step == 0) {ah_cvalid, ah_com, ah_csize, step} <= {1'b1, 13'hA00, 12'd32, 3'd1};
    // Beats are counted, not addressed.
    second_beat <= ha_bwvalid & ~second_beat;
    if (second_beat) second <= ha_bwdata;
    // The first half is taken from the idle bus, with the response.
    if (ha_rvalid && step == 1) begin
      first <= ha_bwdata;
      {ah_cvalid, ah_com, ah_csize, step} <= {1'b1, 13'hD00, 12'd128, 3'd2};
    end
    // A register stage is missing, and exchanging the halves makes up for it while ha_brad runs
    // 0, 1, 0 and ha_brtag holds.
    ah_brdata <= ha_brtag != 2 ? 0 : ha_brad ? ~first : ~second;
  end
endmodule
