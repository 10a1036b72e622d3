// The twin of add_afu.cpp, with AXI4-Lite ports. +bug=N plants a bug at the word with index 5.
// +tail=N keeps it busy, and deaf to a start, for N cycles after its last write.
module add_afu (
    input logic clk,
    input logic rst_n,
    output logic irq,

    input  logic        s_axi_awvalid,
    output logic        s_axi_awready,
    input  logic [ 5:0] s_axi_awaddr,
    input  logic        s_axi_wvalid,
    output logic        s_axi_wready,
    input  logic [31:0] s_axi_wdata,
    output logic        s_axi_bvalid,
    input  logic        s_axi_bready,
    input  logic        s_axi_arvalid,
    output logic        s_axi_arready,
    input  logic [ 5:0] s_axi_araddr,
    output logic        s_axi_rvalid,
    input  logic        s_axi_rready,
    output logic [31:0] s_axi_rdata,

    output logic        m_axi_awvalid,
    input  logic        m_axi_awready,
    output logic [63:0] m_axi_awaddr,
    output logic        m_axi_wvalid,
    input  logic        m_axi_wready,
    output logic [31:0] m_axi_wdata,
    output logic [ 3:0] m_axi_wstrb,
    input  logic        m_axi_bvalid,
    output logic        m_axi_bready,
    output logic        m_axi_arvalid,
    input  logic        m_axi_arready,
    output logic [63:0] m_axi_araddr,
    input  logic        m_axi_rvalid,
    output logic        m_axi_rready,
    input  logic [31:0] m_axi_rdata
);

  localparam int WrongByte = 1, MissingByte = 2, StrayWrite = 3, Hang = 4, Fault = 5, Fatal = 6;
  localparam int StrayFault = 7, NeverDone = 8, EarlyDone = 9, LateStrayWrite = 10;
  localparam int WrongStatus = 11;

  int bug = 0, tail = 0, timer;
  initial void'($value$plusargs("bug=%d", bug));
  initial void'($value$plusargs("tail=%d", tail));

  logic [63:0] words;
  logic [31:0] step, count, index, finished, pending;
  logic is_at_bug, busy, done, interrupts, starts, finishes;

  assign is_at_bug = index == 5;
  assign irq = interrupts && pending != 0;
  assign starts = s_axi_awready && !busy && (s_axi_awaddr == 6'h00 || s_axi_awaddr == 6'h1c);
  assign finishes = bug == EarlyDone ? m_axi_bvalid && is_at_bug :
      bug == LateStrayWrite ? m_axi_bvalid && index == count : bug != NeverDone && timer == 1;
  assign s_axi_awready = s_axi_awvalid && s_axi_wvalid && !s_axi_bvalid;
  assign s_axi_wready = s_axi_awready;
  assign s_axi_arready = !s_axi_rvalid;
  assign m_axi_araddr = words + 64'(index) * 4;
  assign m_axi_awaddr = bug == Fault && is_at_bug || bug == StrayFault && index > count ? 64'd8 : m_axi_araddr;
  assign m_axi_wstrb = bug == MissingByte && is_at_bug ? 4'b0111 : 4'b1111;
  assign m_axi_rready = 1'b1;
  assign m_axi_bready = 1'b1;

  always_ff @(posedge clk) begin
    if (s_axi_bready) s_axi_bvalid <= 1'b0;
    if (s_axi_rready) s_axi_rvalid <= 1'b0;
    if (m_axi_arready) m_axi_arvalid <= 1'b0;
    if (m_axi_awready) m_axi_awvalid <= 1'b0;
    if (m_axi_wready) m_axi_wvalid <= 1'b0;

    if (s_axi_arvalid && s_axi_arready) begin
      s_axi_rvalid <= 1'b1;
      case (s_axi_araddr)
        6'h00:   s_axi_rdata <= {29'd0, !busy, done, 1'b0};
        6'h20:   s_axi_rdata <= finished;
        6'h28:   s_axi_rdata <= busy ? 9 : 10;
        6'h34:   s_axi_rdata <= pending;
        default: s_axi_rdata <= '0;
      endcase
      if (s_axi_araddr == 6'h00) done <= 1'b0;
    end
    if (s_axi_awready) begin
      s_axi_bvalid <= 1'b1;
      case (s_axi_awaddr)
        6'h0c, 6'h2c: pending <= pending ^ 1;
        6'h10: words[31:0] <= s_axi_wdata;
        6'h14: words[63:32] <= s_axi_wdata;
        6'h18: step <= s_axi_wdata;
        6'h24: interrupts <= s_axi_wdata == 4;
        6'h30: pending <= pending - 1;
        6'h38: step <= step + 1;
        default: ;
      endcase
    end
    if (timer != 0) timer <= timer - 1;
    if (timer == 1 && bug == LateStrayWrite) m_axi_arvalid <= 1'b1;
    if (finishes) begin
      {busy, done} <= 2'b01;
      finished <= finished + 1;
      pending <= pending + 1;
    end
    if (starts) begin
      busy <= 1'b1;
      count <= s_axi_awaddr == 6'h00 ? 8 : s_axi_wdata;
      {index, timer} <= '0;
      m_axi_arvalid <= 1'b1;
    end

    if (m_axi_rvalid && !(bug == Hang && is_at_bug)) begin
      if (bug == Fatal && is_at_bug) $fatal(1, "the planted bug");
      m_axi_awvalid <= 1'b1;
      m_axi_wvalid <= 1'b1;
      m_axi_wdata <= index > count ? m_axi_rdata : index == count ? (bug == WrongStatus ? 3 : 1) :
          m_axi_rdata + step + (bug == WrongByte && is_at_bug ? 32'h10000 : 0);
    end
    if (m_axi_bvalid) begin
      index <= index + 1;
      m_axi_arvalid <= index < count + 32'(bug == StrayWrite || bug == StrayFault);
      if (index == count) timer <= tail + 1;
    end

    if (!rst_n) begin
      {s_axi_bvalid, s_axi_rvalid, m_axi_arvalid, m_axi_awvalid, m_axi_wvalid} <= '0;
      {finished, pending, busy, done, interrupts, timer} <= '0;
    end
  end

endmodule
