// An AXI copy engine that keeps reading while it writes. Source and target are aligned to a burst.
// Registers: 0x00 source, 0x08 target, 0x10 bursts, which starts it and counts down to 0.
module copy_afu #(
    parameter int DataBits = 32
) (
    input  logic aclk,
    input  logic aresetn,
    output logic irq,

    input logic s_axil_awvalid, s_axil_wvalid, s_axil_bready, s_axil_arvalid, s_axil_rready,
    output logic s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid,
    input logic [4:0] s_axil_awaddr, s_axil_araddr,
    input logic [31:0] s_axil_wdata,
    output logic [31:0] s_axil_rdata,

    output logic m_axi_arvalid, m_axi_rready, m_axi_awvalid, m_axi_wvalid, m_axi_wlast, m_axi_bready,
    input logic m_axi_arready, m_axi_rvalid, m_axi_rlast, m_axi_awready, m_axi_wready, m_axi_bvalid,
    output logic m_axi_arid, m_axi_awid,
    input logic m_axi_rid, m_axi_bid,
    output logic [63:0] m_axi_araddr, m_axi_awaddr,
    output logic [7:0] m_axi_arlen, m_axi_awlen,
    output logic [2:0] m_axi_arsize, m_axi_awsize,
    output logic [1:0] m_axi_arburst, m_axi_awburst,
    output logic [DataBits/8-1:0] m_axi_wstrb,
    output logic [DataBits-1:0] m_axi_wdata,
    input logic [DataBits-1:0] m_axi_rdata
);
  localparam int BurstBytes = 1024;
  localparam int Beats = BurstBytes / (DataBits / 8);
  localparam int Slots = 8;  // Bursts that the FIFO holds.
  localparam int BeatBits = $clog2(Beats);
  localparam int IndexBits = $clog2(Slots * Beats);

  logic [DataBits-1:0] fifo[Slots*Beats];
  logic [IndexBits-1:0] head, tail;
  logic [31:0] total, asked, arrived, addressed, sent, answered;

  assign {m_axi_arid, m_axi_awid} = '0;
  assign {m_axi_arlen, m_axi_awlen} = {2{8'(Beats - 1)}};
  assign {m_axi_arsize, m_axi_awsize} = {2{3'($clog2(DataBits / 8))}};
  assign {m_axi_arburst, m_axi_awburst} = {2{2'b01}};
  assign {m_axi_rready, m_axi_bready, m_axi_wstrb} = '1;
  assign m_axi_arvalid = asked != total && asked - sent < Slots;
  assign m_axi_awvalid = addressed != arrived;
  assign m_axi_wvalid = sent != arrived;
  assign m_axi_wdata = fifo[head];
  assign m_axi_wlast = &head[BeatBits-1:0];
  assign irq = total != 0 && answered == total;
  assign s_axil_awready = s_axil_awvalid && s_axil_wvalid && !s_axil_bvalid;
  assign s_axil_wready = s_axil_awready;
  assign s_axil_arready = !s_axil_rvalid;

  always_ff @(posedge aclk) begin
    if (m_axi_arvalid && m_axi_arready) begin
      asked <= asked + 1;
      m_axi_araddr <= m_axi_araddr + 64'(BurstBytes);
    end
    if (m_axi_rvalid) begin
      fifo[tail] <= m_axi_rdata;
      tail <= tail + 1;
      if (m_axi_rlast) arrived <= arrived + 1;
    end
    if (m_axi_awvalid && m_axi_awready) begin
      addressed <= addressed + 1;
      m_axi_awaddr <= m_axi_awaddr + 64'(BurstBytes);
    end
    if (m_axi_wvalid && m_axi_wready) begin
      head <= head + 1;
      if (m_axi_wlast) sent <= sent + 1;
    end
    if (m_axi_bvalid) answered <= answered + 1;

    if (s_axil_bready) s_axil_bvalid <= 1'b0;
    if (s_axil_rready) s_axil_rvalid <= 1'b0;
    if (s_axil_arvalid && s_axil_arready) begin
      s_axil_rvalid <= 1'b1;
      s_axil_rdata  <= s_axil_araddr == 5'h10 ? total - answered : '0;
    end
    if (s_axil_awready) begin
      s_axil_bvalid <= 1'b1;
      case (s_axil_awaddr)
        5'h00: m_axi_araddr[31:0] <= s_axil_wdata;
        5'h04: m_axi_araddr[63:32] <= s_axil_wdata;
        5'h08: m_axi_awaddr[31:0] <= s_axil_wdata;
        5'h0c: m_axi_awaddr[63:32] <= s_axil_wdata;
        default: {total, asked, arrived, addressed, sent, answered} <= {s_axil_wdata, 160'd0};
      endcase
    end
    if (!aresetn) begin
      {total, asked, arrived, addressed, sent, answered} <= '0;
      {head, tail, s_axil_bvalid, s_axil_rvalid} <= '0;
    end
  end

  wire unused = &{m_axi_rid, m_axi_bid};
endmodule
