// An ap_ctrl_chain kernel with a 32-bit master. A run takes one word from s_axis if `value` is 0,
// and stores that or `value` at `target`. Other words pass from s_axis to m_axis, inverted.
//
//   0x24  How many starts came before the previous run was continued
//   0x28  How often this register has been read
//   0x2c  While this is 1, runs are held up. While it is 2, m_axis breaks a rule
module chain (
    input logic clk,
    input logic rst,

    input  logic        s_axil_awvalid, s_axil_wvalid, s_axil_bready, s_axil_arvalid, s_axil_rready,
    output logic        s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid,
    input  logic [ 5:0] s_axil_awaddr, s_axil_araddr,
    input  logic [31:0] s_axil_wdata,
    output logic [31:0] s_axil_rdata,

    output logic        m_axi_awvalid, m_axi_wvalid, m_axi_bready,
    input  logic        m_axi_awready, m_axi_wready, m_axi_bvalid,
    output logic [31:0] m_axi_awaddr, m_axi_wdata,

    input  logic        s_axis_tvalid, s_axis_tlast, m_axis_tready,
    output logic        m_axis_tvalid, m_axis_tlast, s_axis_tready,
    input  logic [31:0] s_axis_tdata,
    output logic [31:0] m_axis_tdata,
    input  logic [ 3:0] s_axis_tkeep, s_axis_tuser,
    output logic [ 3:0] m_axis_tkeep, m_axis_tuser
);

  logic start, busy, wants_word, done, storing;
  logic [31:0] target, value, overlaps, reads, mode;

  assign s_axil_awready = s_axil_awvalid && s_axil_wvalid && !s_axil_bvalid;
  assign s_axil_wready = s_axil_awready;
  assign s_axil_arready = !s_axil_rvalid;
  assign m_axi_bready = 1'b1;
  assign s_axis_tready = wants_word || !m_axis_tvalid;

  always_ff @(posedge clk) begin
    if (s_axil_rready) s_axil_rvalid <= 1'b0;
    if (s_axil_arvalid && s_axil_arready) begin
      s_axil_rvalid <= 1'b1;
      case (s_axil_araddr)
        6'h00:   s_axil_rdata <= {29'd0, !busy && !start, done, start};
        6'h10:   s_axil_rdata <= target;
        6'h1c:   s_axil_rdata <= value;
        6'h24:   s_axil_rdata <= overlaps;
        6'h28:   {s_axil_rdata, reads} <= {2{reads + 32'd1}};
        default: s_axil_rdata <= '0;
      endcase
    end

    if (start && !busy) begin
      {start, busy, wants_word} <= {2'b01, value == 0};
      {m_axi_awaddr, m_axi_wdata} <= {target, value};
    end
    if (wants_word && s_axis_tvalid) {wants_word, m_axi_wdata} <= {1'b0, s_axis_tdata};
    if (m_axi_awready) m_axi_awvalid <= 1'b0;
    if (m_axi_wready) m_axi_wvalid <= 1'b0;
    if (busy && !wants_word && !storing && mode != 1) {storing, m_axi_awvalid, m_axi_wvalid} <= '1;
    if (m_axi_bvalid) done <= 1'b1;

    if (s_axil_bready) s_axil_bvalid <= 1'b0;
    if (s_axil_awready) begin
      s_axil_bvalid <= 1'b1;
      if (s_axil_awaddr == 6'h00 && s_axil_wdata[0]) {start, overlaps} <= {1'b1, overlaps + 32'(busy)};
      if (s_axil_awaddr == 6'h00 && s_axil_wdata[4] && done) {done, busy, storing} <= '0;
      if (s_axil_awaddr == 6'h10) target <= s_axil_wdata;
      if (s_axil_awaddr == 6'h1c) value <= s_axil_wdata;
      if (s_axil_awaddr == 6'h2c) mode <= s_axil_wdata;
    end

    if (m_axis_tready) m_axis_tvalid <= 1'b0;
    if (s_axis_tvalid && s_axis_tready && !wants_word) begin
      {m_axis_tvalid, m_axis_tdata} <= {1'b1, ~s_axis_tdata};
      {m_axis_tlast, m_axis_tkeep, m_axis_tuser} <= {s_axis_tlast, s_axis_tkeep, s_axis_tuser};
    end
    if (mode == 2) m_axis_tvalid <= !m_axis_tvalid;

    if (rst) begin
      {start, busy, wants_word, done, storing, target, value, overlaps, reads, mode} <= '0;
      {s_axil_bvalid, s_axil_rvalid, m_axi_awvalid, m_axi_wvalid, m_axis_tvalid} <= '0;
    end
  end

endmodule
