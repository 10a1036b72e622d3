// An AXI copy engine with typical bugs, of which +bug=N chooses one. It copies blocks of 128 bytes:
// two read bursts with different IDs, and then one write burst.
// Registers: 0x00 source, 0x08 target, 0x10 blocks, which starts it.
module axi_bugs_afu (
    input logic aclk, aresetn,
    output logic irq,

    input logic s_awvalid, s_wvalid, s_bready, s_arvalid, s_rready,
    output logic s_awready, s_wready, s_bvalid, s_arready, s_rvalid,
    input logic [4:0] s_awaddr, s_araddr,
    input logic [31:0] s_wdata,
    output logic [31:0] s_rdata,

    output logic m_arvalid, m_rready, m_awvalid, m_wvalid, m_wlast, m_bready, m_arid, m_arlock,
    input logic m_arready, m_rvalid, m_rlast, m_awready, m_wready, m_bvalid, m_rid,
    output logic [63:0] m_araddr, m_awaddr,
    output logic [7:0] m_arlen, m_awlen,
    output logic [2:0] m_arsize,
    output logic [1:0] m_arburst,
    output logic [3:0] m_arcache, m_wstrb,
    output logic [31:0] m_wdata,
    input logic [31:0] m_rdata
);
  typedef enum int {
    None, DropsArvalid, MovesAraddr, MovesWdata, ArvalidWaitsForArready, WvalidWaitsForAwready,
    AwvalidWaitsForWready, WvalidWaitsForWready, EarlyWlast, NoWlast, TooFewBeats, WideArsize,
    ReservedArburst, WrapOfFifteen, LongFixedBurst, UnalignedWithAllStrobes, BadArcache,
    LongExclusive, IgnoresRid, IgnoresRvalid, DoneBeforeResponse, NoBready, ValidInReset,
    BvalidWithoutData, RvalidPulse, RdataPulse, BvalidWaitsForBready, AddressWithData, LateAddress
  } bug_t;
  int bug = None;
  initial void'($value$plusargs("bug=%d", bug));

  logic [63:0] source, target;
  logic [31:0] blocks, data, read_data;
  logic [4:0] address;
  logic has_address, has_data, answering, start;

  assign s_awready = !has_address;
  assign s_wready = !has_data;
  assign s_bvalid = bug == BvalidWaitsForBready ? answering && s_bready
      : answering || (bug == BvalidWithoutData && has_address);
  assign s_arready = !s_rvalid;
  assign s_rdata = read_data;
  wire [4:0] written = bug == LateAddress ? s_awaddr : address;
  wire writes = has_address && has_data && !answering;
  assign start = writes && written == 5'h10;

  always_ff @(posedge aclk) begin
    if (s_awvalid && s_awready) {has_address, address} <= {1'b1, s_awaddr};
    if (bug == AddressWithData && s_awvalid && s_awready) data <= s_wdata;
    if (s_wvalid && s_wready) has_data <= 1'b1;
    if (s_wvalid && s_wready && bug != AddressWithData) data <= s_wdata;
    if (writes) answering <= 1'b1;
    if (s_bvalid && s_bready) {has_address, has_data, answering} <= '0;
    if (s_rready || bug == RvalidPulse) s_rvalid <= 1'b0;
    if (bug == RdataPulse) read_data <= '0;
    if (s_arvalid && s_arready) {s_rvalid, read_data} <= {1'b1, s_araddr == 0 ? source[31:0] : blocks};
    if (!aresetn) {has_address, has_data, answering, s_rvalid} <= '0;
  end

  logic [31:0] buffer[32];
  logic [3:0] beats_read[2];
  logic [1:0] asked, arrived;
  logic [4:0] beat;
  logic addressed, sent, reading, writing, offered, saw_wready;
  wire id = bug == IgnoresRid ? arrived[0] : m_rid;
  wire [4:0] last_beat = bug == TooFewBeats ? 5'd30 : 5'd31;

  assign m_arvalid = (reading && asked != 2 && !(bug == ArvalidWaitsForArready && !m_arready)
      && !(bug == DropsArvalid && offered)) || (bug == ValidInReset && !aresetn);
  assign m_arid = asked[0];
  assign m_araddr = source + (asked[0] || (bug == MovesAraddr && offered) ? 64 : 0);
  assign m_arlen = bug == WrapOfFifteen ? 14 : bug == LongFixedBurst || bug == LongExclusive ? 31 : 15;
  assign m_arsize = bug == WideArsize ? 3 : 2;
  assign m_arburst = bug == ReservedArburst ? 3 : bug == WrapOfFifteen ? 2 : bug == LongFixedBurst ? 0 : 1;
  assign m_arcache = bug == BadArcache ? 4'b1101 : 4'b0011;
  assign m_arlock = bug == LongExclusive;
  assign m_rready = 1'b1;
  assign m_awvalid = writing && !addressed && (bug != AwvalidWaitsForWready || saw_wready);
  assign m_awaddr = target + (bug == UnalignedWithAllStrobes ? 1 : 0);
  assign m_awlen = 31;
  assign m_wvalid = writing && !sent && (bug != WvalidWaitsForAwready || addressed)
      && (bug != WvalidWaitsForWready || m_wready);
  assign m_wdata = buffer[beat];
  assign m_wstrb = '1;
  assign m_wlast = bug != NoWlast && beat == (bug == EarlyWlast ? 30 : 31);
  assign m_bready = bug != NoBready;
  wire ends = bug == DoneBeforeResponse && blocks == 1 ? sent && addressed : m_bvalid && m_bready;

  always_ff @(posedge aclk) begin
    offered <= m_arvalid && !m_arready;
    if (m_arvalid && m_arready) asked <= asked + 1;
    if (m_rvalid) begin
      buffer[{id, beats_read[id]}] <= m_rdata;
      beats_read[id] <= beats_read[id] + 1;
    end
    if (m_rlast && (m_rvalid || (bug == IgnoresRvalid && arrived != 0))) arrived <= arrived + 1;
    if (reading && arrived[1]) {reading, writing, asked, arrived} <= {2'b01, 4'b0};
    if (m_awvalid && m_awready) addressed <= 1'b1;
    if (m_wvalid && m_wready) saw_wready <= 1'b1;
    if (m_wvalid && (m_wready || bug == MovesWdata)) {sent, beat} <= {beat == last_beat, beat + 5'd1};
    if (writing && ends) begin
      {reading, writing, addressed, sent, saw_wready, irq} <= {blocks != 1, 4'b0, blocks == 1};
      {source, target, blocks} <= {source + 64'd128, target + 64'd128, blocks - 32'd1};
    end
    if (writes && written[4:3] == 0) source[32*written[2]+:32] <= data;
    if (writes && written[4:3] == 1) target[32*written[2]+:32] <= data;
    if (start) {reading, irq, blocks} <= {2'b10, data};
    if (!aresetn) begin
      {reading, writing, addressed, sent, saw_wready, irq, asked, arrived, beat} <= '0;
      beats_read <= '{default: 0};
    end
  end
endmodule
