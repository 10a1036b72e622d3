// An AXI design that pauses for up to 255 cycles after every handshake. In each round it copies a
// burst of four words from the source to the target, and passes a word from s_axis to m_axis.
//
//   0x00 source, 0x08 target, 0x10 rounds, which starts it. Any read gives its count of cycles.
module pausing_afu (
    input  logic clk,
    input  logic rst,
    output logic irq,

    input  logic        s_axil_awvalid, s_axil_wvalid, s_axil_bready, s_axil_arvalid, s_axil_rready,
    output logic        s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid,
    input  logic [ 4:0] s_axil_awaddr, s_axil_araddr,
    input  logic [31:0] s_axil_wdata,
    output logic [31:0] s_axil_rdata,

    output logic        m_axi_arvalid, m_axi_rready, m_axi_awvalid, m_axi_wvalid, m_axi_wlast, m_axi_bready,
    input  logic        m_axi_arready, m_axi_rvalid, m_axi_rlast, m_axi_awready, m_axi_wready, m_axi_bvalid,
    output logic [63:0] m_axi_araddr, m_axi_awaddr,
    output logic [ 7:0] m_axi_arlen, m_axi_awlen,
    output logic [31:0] m_axi_wdata,
    input  logic [31:0] m_axi_rdata,

    input  logic        s_axis_tvalid, m_axis_tready,
    output logic        m_axis_tvalid, s_axis_tready,
    input  logic [31:0] s_axis_tdata,
    output logic [31:0] m_axis_tdata
);
  typedef enum logic [2:0] {Ask, Read, Address, Write, Answer, Take, Give} step_e;

  step_e step;
  logic [1:0] beat;
  logic [7:0] pause, noise;
  logic [31:0] rounds, words[4];

  wire acts = rounds != 0 && pause == 0;
  // The data must not wait for AWREADY.
  wire [6:0] partners = {m_axis_tready, s_axis_tvalid, m_axi_bvalid, m_axi_wready, 1'b1,
                         m_axi_rvalid, m_axi_arready};
  logic addresses;
  assign {m_axis_tvalid, s_axis_tready, m_axi_bready, m_axi_wvalid, addresses, m_axi_rready,
          m_axi_arvalid} = 7'(acts) << step;
  assign {m_axi_arlen, m_axi_awlen} = {2{8'd3}};
  assign {m_axi_wdata, m_axi_wlast} = {words[beat], beat == 3};
  assign s_axil_awready = s_axil_awvalid && s_axil_wvalid && !s_axil_bvalid;
  assign s_axil_wready = s_axil_awready;
  assign s_axil_arready = !s_axil_rvalid;

  logic [31:0] cycles;

  always_ff @(posedge clk) begin
    cycles <= cycles + 1;
    if (!s_axil_rvalid) s_axil_rdata <= cycles;
    irq <= 1'b0;
    m_axi_awvalid <= addresses || m_axi_awvalid && !m_axi_awready;
    if (pause != 0) pause <= pause - 1;
    if (acts && partners[step]) begin
      {pause, noise} <= {noise, noise * 8'd5 + 8'd1};
      if (step == Read) words[beat] <= m_axi_rdata;
      if (step == Take) m_axis_tdata <= s_axis_tdata;
      if (step inside {Read, Write}) beat <= beat + 1;
      if (beat == 3 || !(step inside {Read, Write})) step <= step == Give ? Ask : step_e'(step + 3'd1);
      if (step == Give) begin
        {m_axi_araddr, m_axi_awaddr} <= {m_axi_araddr + 64'd16, m_axi_awaddr + 64'd16};
        {rounds, irq} <= {rounds - 32'd1, rounds == 1};
      end
    end

    if (s_axil_bready) s_axil_bvalid <= 1'b0;
    if (s_axil_rready) s_axil_rvalid <= 1'b0;
    if (s_axil_arvalid && s_axil_arready) s_axil_rvalid <= 1'b1;
    if (s_axil_awready) begin
      s_axil_bvalid <= 1'b1;
      case (s_axil_awaddr)
        5'h00:   m_axi_araddr[31:0] <= s_axil_wdata;
        5'h04:   m_axi_araddr[63:32] <= s_axil_wdata;
        5'h08:   m_axi_awaddr[31:0] <= s_axil_wdata;
        5'h0c:   m_axi_awaddr[63:32] <= s_axil_wdata;
        default: rounds <= s_axil_wdata;
      endcase
    end
    if (rst) begin
      {rounds, pause, noise, beat, cycles, m_axi_awvalid, s_axil_bvalid, s_axil_rvalid} <= '0;
      step <= Ask;
    end
  end

  wire unused = &{m_axi_rlast, s_axil_araddr};
endmodule
