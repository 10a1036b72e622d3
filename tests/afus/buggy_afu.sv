// A family of AFUs with one classic bug each, in one design so that it is built once. The low bits
// of the WED choose the bug; with NoBug it is correct. The rest point to a line that holds a source
// and a destination. It copies 16 lines, and then sets byte 64 of that line to 1.
module buggy_afu
  import caper_psl_pkg::*;
(
    `include "caper_psl_ports.svh"
);

  // In the order of tests/hdl/bugs_test.cpp.
  typedef enum logic [6:0] {
    NoBug,
    CountsBeats,
    LatchesWithoutValid,
    UninitialisedAddress,
    AssumesResponseOrder,
    IgnoresPaged,
    NeverRestarts,
    StatusBeforeData,
    KeepsFirstDelivery,
    DoesNotLatchWed,
    FreesWriteDataEarly,
    LoadsWriteDataLate,
    DoesNotLatchReadTag,
    AssumesOneCreditEach,
    IgnoresCredits,
    ReusesTag,
    AcknowledgesTwice,
    MisstatesReadLatency,
    MisalignsStatus
  } bug_e;

  typedef enum logic [2:0] {
    Stopped,
    Fetching,
    Reading,
    Writing,
    Reporting,
    Finished
  } phase_e;

  // A set of tags. 0 to 15 are the lines.
  typedef logic [31:0] tags_t;
  localparam logic [4:0] JobTag = 16, StatusTag = 17, RestartTag = 18;
  localparam tags_t LineTags = 32'hFFFF;

  bug_e bug;
  phase_e phase;
  word_t wed, job, source, destination, offset;
  tags_t unsent, waiting, again, loaded;
  tags_t [7:0] loading;
  logic [4:0] tag, answered;
  logic [8:0] credits;
  logic send, phase_over, resetting, acknowledging;

  assign job = (bug == DoesNotLatchWed ? ha_jea : wed) & ~64'd127;
  assign answered = ha_rtag[4:0];
  assign send = unsent != '0 && (credits != '0 || bug == IgnoresCredits);
  assign phase_over = unsent == '0 && again == '0 &&
      (bug == AssumesResponseOrder ? waiting[31:15] == '0 : waiting == '0);
  always_comb begin
    tag = '0;
    for (int i = 31; i >= 0; i--) if (unsent[i]) tag = 5'(i);
  end

  assign {ah_cabt, ah_cch, ah_jcack, ah_jyield, ah_tbreq, ah_paren} = '0;
  assign {ah_ctagpar, ah_compar, ah_ceapar, ah_brpar, ah_mmdatapar} = '0;
  assign ah_mmdata = 64'h0000_0001_0000_8010;
  assign ah_brlat = bug == MisstatesReadLatency ? 4'd3 : 4'd1;

  always_ff @(posedge ha_pclock) begin : commands
    ah_cvalid <= send;
    ah_ctag <= bug == ReusesTag ? '0 : 8'(tag);
    ah_csize <= tag == StatusTag ? 12'd8 : 12'd128;
    ah_com <= tag == RestartTag ? OpRestart : phase < Writing ? OpReadClNa : OpWriteNa;
    case (tag)
      JobTag: ah_cea <= job;
      StatusTag: ah_cea <= job + (bug == MisalignsStatus ? 68 : 64);
      default: ah_cea <= (phase == Reading ? source : destination) + offset + 128 * word_t'(tag);
    endcase
    credits <= credits - 9'(send) + (!ha_rvalid ? '0 : bug == AssumesOneCreditEach ? 1 : ha_rcredits);
    if (send) {unsent[tag], waiting[tag]} <= 2'b01;

    {ah_jdone, ah_jerror} <= '0;
    if (ha_rvalid) begin
      waiting[bug == ReusesTag ? JobTag : answered] <= 1'b0;
      if (ha_response == RspPaged || ha_response == RspFlushed) again[answered] <= bug != IgnoresPaged;
      else if (ha_response != RspDone) {ah_jrunning, ah_jdone, ah_jerror} <= {2'b01, 64'd1};
    end
    if (again != '0 && unsent == '0 && waiting == '0) {unsent, again} <= {again, 32'd0};
    if (phase_over && phase != Stopped && phase != Finished) begin
      phase <= phase.next();
      if (phase == Fetching) unsent <= LineTags;
      if (phase == Reading) unsent <= LineTags | tags_t'(bug == StatusBeforeData) << StatusTag;
      if (phase == Writing) unsent <= 1 << StatusTag;
    end
    // A restart goes first, and alone.
    if (again != '0 && unsent == '0 && waiting == '0 && !restarted && bug != NeverRestarts) begin
      {unsent, again} <= {tags_t'(1) << RestartTag, again};
    end
    if (ha_rvalid) restarted <= answered == RestartTag;

    resetting <= ha_jval && ha_jcom == JobReset;
    if (ha_jval && ha_jcom == JobStart) begin
      {ah_jrunning, wed, bug, credits} <= {1'b1, ha_jea, ha_jea[6:0], 9'(ha_croom)};
      {phase, unsent} <= {Fetching, tags_t'(1) << JobTag};
      if (ha_jea[6:0] != UninitialisedAddress) offset <= '0;
    end
    if (resetting) begin
      {ah_jrunning, ah_jdone, ah_cvalid, unsent, waiting, again} <= {3'b010, 96'd0};
      {phase, bug, restarted} <= {Stopped, NoBug, 1'b0};
    end

    acknowledging <= ha_mmval;
    ah_mmack <= ha_mmval || (acknowledging && bug == AcknowledgesTwice);
  end

  half_line_t halves[32];
  tags_t delivered;
  logic [5:0] asked;
  logic [4:0] slot, read_slot;
  logic beat, restarted, asking;

  assign slot = {ha_bwtag[3:0], bug == CountsBeats ? beat : ha_bwad[0]};
  assign read_slot = {bug == DoesNotLatchReadTag ? ha_brtag[3:0] : asked[4:1], asked[0]};

  always_ff @(posedge ha_pclock) begin : data
    if (ha_bwvalid) beat <= !beat;
    if (phase == Fetching && (bug == LatchesWithoutValid ? ha_rvalid : ha_bwvalid && !slot[0])) begin
      {source, destination} <= {word_of(ha_bwdata, 0), word_of(ha_bwdata, 1)};
    end
    if (phase == Reading && ha_bwvalid && !(bug == KeepsFirstDelivery && delivered[slot])) begin
      halves[slot] <= ha_bwdata;
      delivered[slot] <= 1'b1;
    end

    loading <= {loading[6:0], tags_t'(send && phase == Writing) << tag};
    loaded <= loaded | loading[7];
    {asking, asked} <= {ha_brvalid, ha_brtag[4:0], ha_brad[0]};
    if (!asking) ah_brdata <= '0;
    else if (asked[5]) ah_brdata <= {8'd1, 504'd0};
    else if (bug == LoadsWriteDataLate && !loaded[asked[5:1]]) ah_brdata <= '0;
    else ah_brdata <= halves[read_slot];
    if (asking && !asked[5] && bug == FreesWriteDataEarly) halves[read_slot] <= '0;

    if (resetting) {beat, delivered, loaded, loading} <= '0;
  end

  logic unused_pins;
  assign unused_pins = ^{
    ha_brtag[7:5], ha_brtagpar, ha_brad[5:1], ha_bwtag[7:4], ha_bwtagpar, ha_bwad[5:1], ha_bwpar,
    ha_rtag[7:5], ha_rtagpar, ha_rcachestate, ha_rcachepos, ha_mmcfg, ha_mmrnw, ha_mmdw, ha_mmad,
    ha_mmadpar, ha_mmdata, ha_mmdatapar, ha_jcompar, ha_jeapar
  };

endmodule
