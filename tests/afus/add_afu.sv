// The twin of add_afu.cpp, with AXI4-Lite ports. +bug=N plants a bug at the word with index 5.
module add_afu (
    input logic clk,
    input logic rst_n,

    input  logic        s_axi_awvalid,
    output logic        s_axi_awready,
    input  logic [ 4:0] s_axi_awaddr,
    input  logic        s_axi_wvalid,
    output logic        s_axi_wready,
    input  logic [31:0] s_axi_wdata,
    output logic        s_axi_bvalid,
    input  logic        s_axi_bready,
    input  logic        s_axi_arvalid,
    output logic        s_axi_arready,
    input  logic [ 4:0] s_axi_araddr,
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

  int bug = 0;
  initial void'($value$plusargs("bug=%d", bug));

  logic [63:0] words;
  logic [31:0] step, count, index, finished;
  logic is_at_bug;

  assign is_at_bug = index == 5;
  assign s_axi_awready = s_axi_awvalid && s_axi_wvalid && !s_axi_bvalid;
  assign s_axi_wready = s_axi_awready;
  assign s_axi_arready = !s_axi_rvalid;
  assign m_axi_araddr = words + 64'(index) * 4;
  assign m_axi_awaddr = bug == Fault && is_at_bug ? 64'd8 : m_axi_araddr;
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
      s_axi_rdata  <= s_axi_araddr == 5'h10 ? finished : '0;
    end
    if (s_axi_awready) begin
      s_axi_bvalid <= 1'b1;
      case (s_axi_awaddr)
        5'h00:   words[31:0] <= s_axi_wdata;
        5'h04:   words[63:32] <= s_axi_wdata;
        5'h08:   step <= s_axi_wdata;
        5'h0c: begin
          count <= s_axi_wdata;
          index <= '0;
          m_axi_arvalid <= 1'b1;
        end
        default: ;
      endcase
    end

    if (m_axi_rvalid && !(bug == Hang && is_at_bug)) begin
      if (bug == Fatal && is_at_bug) $fatal(1, "the planted bug");
      m_axi_awvalid <= 1'b1;
      m_axi_wvalid <= 1'b1;
      m_axi_wdata <= index > count ? m_axi_rdata : index == count ? 1 :
          m_axi_rdata + step + (bug == WrongByte && is_at_bug ? 32'h10000 : 0);
    end
    if (m_axi_bvalid) begin
      index <= index + 1;
      m_axi_arvalid <= index < count + 32'(bug == StrayWrite);
      if (index == count) finished <= finished + 1;
    end

    if (!rst_n) begin
      {s_axi_bvalid, s_axi_rvalid, m_axi_arvalid, m_axi_awvalid, m_axi_wvalid} <= '0;
      finished <= '0;
    end
  end

endmodule
