// An AFU that does what its registers say, right or wrong. They are described in probe.h.
module probe_afu
  import caper_psl_pkg::*;
(
    `include "caper_psl_ports.svh"
);

  word_t scratch, address, response, data, error, countdown, timebase, parity_errors;
  logic [3:0] action;
  logic resetting, deaf;
  /* verilator lint_off UNOPTFLAT */
  logic loop;  // Oscillates on purpose.
  /* verilator lint_on UNOPTFLAT */
  logic [7:0] last_parity;
  logic delivered;
  logic [25:0] offset;
  word_t value;

  assign offset = {ha_mmad[23:1], 3'b000};
  assign {ah_cabt, ah_cch, ah_jcack, ah_jyield} = '0;
  assign ah_paren = 1'b1;
  assign ah_brlat = 4'd1;
  assign ah_ctagpar = ~^ah_ctag;
  assign ah_compar = ~^ah_com;
  assign ah_ceapar = ~^ah_cea;
  assign ah_mmdatapar = ~^ah_mmdata;
  assign ah_brdata = {8{swap_bytes(data)}};
  assign ah_brpar = {8{~^data}} ^ {action == 4'd6, 7'd0};
  assign loop = action == 4'd7 && !loop;

  always_comb begin
    case ({ha_mmcfg, offset})
      {1'b1, 26'h00} : value = 64'h0004_0001_0001_8010;
      {1'b1, 26'h20}, {1'b1, 26'h40} : value = 64'd1;
      {1'b1, 26'h28} : value = 64'h100;
      {1'b1, 26'h30} : value = 64'h0100_0000_0000_0000;
      {1'b1, 26'h48} : value = 64'h1000;
      {1'b1, 26'h100} : value = 64'h14103206_00000000;
      {1'b1, 26'h108} : value = 64'h07563412_00000000;
      {1'b1, 26'h1000} : value = swap_bytes(error);
      {1'b1, 26'h1008} : value = "a reason";
      27'h00: value = scratch;
      27'h18: value = response;
      27'h20: value = data;
      27'h30: value = word_t'(loop);
      27'h40: value = timebase;
      27'h48: value = ha_jea;
      27'h50: value = parity_errors;
      default: value = '0;
    endcase
  end

  always_ff @(posedge ha_pclock) begin
    {ah_cvalid, ah_jdone, ah_tbreq} <= '0;
    ah_mmack <= ha_mmval && (ha_mmcfg || offset != 26'h100);
    if (ha_mmval) ah_mmdata <= ha_mmdw ? value : ha_mmad[0] ? {2{value[31:0]}} : {2{value[63:32]}};

    if (ha_mmval && !ha_mmrnw) begin
      case (offset)
        26'h00: begin
          if (ha_mmdw || !ha_mmad[0]) scratch[63:32] <= ha_mmdata[63:32];
          if (ha_mmdw || ha_mmad[0]) scratch[31:0] <= ha_mmdata[31:0];
        end
        26'h08: address <= ha_mmdata;
        26'h10: begin
          {ah_cvalid, ah_com, ah_csize} <= {1'b1, ha_mmdata[12:0], ha_mmdata[27:16]};
          {ah_ctag, ah_cea, response} <= {ha_mmdata[39:32], address, 64'd0};
        end
        26'h20: data <= ha_mmdata;
        26'h28: {ah_jrunning, ah_jdone, ah_jerror, error} <= {2'b01, ha_mmdata, ha_mmdata};
        26'h30: action <= ha_mmdata[3:0];
        26'h38: countdown <= ha_mmdata;
        default: ;
      endcase
    end

    if (countdown != 0) countdown <= countdown - 1;
    if (countdown == 1) {ah_cvalid, ah_com, ah_cea} <= {1'b1, OpInterrupt, 64'd1};
    if (ha_rvalid) response <= {56'd1, ha_response};
    if (ha_bwvalid && ha_bwad[0] == address[6]) data <= word_of(ha_bwdata, address[5:3]);

    case (action)
      4'd1: $fatal(1, "the probe gives up");
      4'd2: $stop;
      4'd3: begin
        $finish;
        $finish;
      end
      4'd4: {ah_tbreq, action} <= {1'b1, 4'd0};
      4'd5: $display("still here");
      4'd9: ah_jrunning <= 1'b0;
      4'd11: begin
        automatic int log;
        log = $fopen("probe.log", "w");
        $fdisplay(log, "logged");
        action <= '0;
      end
      default: ;
    endcase

    delivered <= ha_bwvalid;
    for (int i = 0; i < 8; i++) last_parity[i] <= ~^ha_bwdata[64*i+:64];
    if ((delivered && last_parity != ha_bwpar) || ha_bwtagpar != ~^ha_bwtag ||
        ha_brtagpar != ~^ha_brtag || ha_rtagpar != ~^ha_rtag || ha_mmadpar != ~^ha_mmad ||
        ha_mmdatapar != ~^ha_mmdata || ha_jcompar != ~^ha_jcom || ha_jeapar != ~^ha_jea) begin
      parity_errors <= parity_errors + 1;
    end

    resetting <= ha_jval && ha_jcom == JobReset;
    if (ha_jval && ha_jcom == JobStart) {ah_jrunning, deaf} <= {ha_jea != 1, ha_jea == 2};
    if (ha_jval && ha_jcom == JobTimebase) timebase <= ha_jea;
    if (resetting) begin
      {ah_jrunning, ah_jdone, ah_jerror} <= {1'b0, !deaf, 64'd0};
      {scratch, error, countdown, timebase, action} <= '0;
    end
  end

  // Like a one-hot state, this holds only once a reset has set it.
  logic was_reset;
  always_ff @(posedge ha_pclock) begin
    if (resetting) was_reset <= 1'b1;
    assert (was_reset && action != 4'd10);
  end

  final if (action == 4'd8) $fatal(1, "the scoreboard is unhappy");

  logic unused_pins;
  assign unused_pins = ^{
    ha_croom, ha_brvalid, ha_brad, ha_bwad[5:1], ha_rcredits, ha_rcachestate, ha_rcachepos
  };

endmodule
