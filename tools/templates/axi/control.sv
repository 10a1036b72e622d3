// The kernel's AXI4-Lite registers, laid out as Vitis HLS does for ap_ctrl_hs.
//
//   0x00  Bit 0 start, 1 done (cleared by a read), 2 idle
//   0x04  Bit 0 enables the interrupt
//   0x08  Bit 0 lets done raise it
//   0x0c  Bit 0 says that done has. Writing 1 toggles it
//   0x10  source, 64 bits
//   0x1c  target, 64 bits
//   0x28  count
//   0x30  factor
//   0x38  Bit 0 says that the last run had an error response
module control (
    input logic ap_clk,
    input logic ap_rst_n,

    input  logic        s_axi_control_awvalid,
    output logic        s_axi_control_awready,
    input  logic [ 5:0] s_axi_control_awaddr,
    input  logic        s_axi_control_wvalid,
    output logic        s_axi_control_wready,
    input  logic [31:0] s_axi_control_wdata,
    input  logic [ 3:0] s_axi_control_wstrb,
    output logic        s_axi_control_bvalid,
    input  logic        s_axi_control_bready,
    output logic [ 1:0] s_axi_control_bresp,
    input  logic        s_axi_control_arvalid,
    output logic        s_axi_control_arready,
    input  logic [ 5:0] s_axi_control_araddr,
    output logic        s_axi_control_rvalid,
    input  logic        s_axi_control_rready,
    output logic [31:0] s_axi_control_rdata,
    output logic [ 1:0] s_axi_control_rresp,

    output logic        irq,
    output logic        start,      // Held until the kernel is no longer busy, and so takes it.
    input  logic        busy,
    input  logic        finish,     // For one cycle.
    input  logic        failed,
    output logic [63:0] source,
    output logic [63:0] target,
    output logic [31:0] count,
    output logic [31:0] factor
);

  logic done, global_enable, done_enable, done_status;
  logic writing, reading;

  function automatic logic [31:0] value_at(input logic [5:0] offset);
    case (offset)
      6'h00:   return {29'd0, !busy && !start, done, start};
      6'h04:   return {31'd0, global_enable};
      6'h08:   return {31'd0, done_enable};
      6'h0c:   return {31'd0, done_status};
      6'h10:   return source[31:0];
      6'h14:   return source[63:32];
      6'h1c:   return target[31:0];
      6'h20:   return target[63:32];
      6'h28:   return count;
      6'h30:   return factor;
      6'h38:   return {31'd0, failed};
      default: return '0;
    endcase
  endfunction

  // A register with the bytes that the write's strobes choose.
  function automatic logic [31:0] written(input logic [31:0] old);
    for (int i = 0; i < 4; i++) begin
      written[8*i+:8] = s_axi_control_wstrb[i] ? s_axi_control_wdata[8*i+:8] : old[8*i+:8];
    end
  endfunction

  // A write's address and data are taken together.
  assign writing = s_axi_control_awvalid && s_axi_control_wvalid && !s_axi_control_bvalid;
  assign s_axi_control_awready = writing;
  assign s_axi_control_wready = writing;
  assign s_axi_control_bresp = '0;
  assign s_axi_control_arready = !s_axi_control_rvalid;
  assign reading = s_axi_control_arvalid && s_axi_control_arready;
  assign s_axi_control_rresp = '0;
  assign irq = global_enable && done_status;

  always_ff @(posedge ap_clk) begin
    if (s_axi_control_rready) s_axi_control_rvalid <= 1'b0;
    if (reading) begin
      s_axi_control_rvalid <= 1'b1;
      s_axi_control_rdata  <= value_at(s_axi_control_araddr);
      if (s_axi_control_araddr == 6'h00) done <= 1'b0;
    end

    if (!busy) start <= 1'b0;
    if (s_axi_control_bready) s_axi_control_bvalid <= 1'b0;
    if (writing) begin
      s_axi_control_bvalid <= 1'b1;
      case (s_axi_control_awaddr)
        6'h00:   if (s_axi_control_wstrb[0] && s_axi_control_wdata[0]) start <= 1'b1;
        6'h04:   if (s_axi_control_wstrb[0]) global_enable <= s_axi_control_wdata[0];
        6'h08:   if (s_axi_control_wstrb[0]) done_enable <= s_axi_control_wdata[0];
        6'h0c:   if (s_axi_control_wstrb[0]) done_status <= done_status ^ s_axi_control_wdata[0];
        6'h10:   source[31:0] <= written(source[31:0]);
        6'h14:   source[63:32] <= written(source[63:32]);
        6'h1c:   target[31:0] <= written(target[31:0]);
        6'h20:   target[63:32] <= written(target[63:32]);
        6'h28:   count <= written(count);
        6'h30:   factor <= written(factor);
        default: ;
      endcase
    end

    if (finish) begin
      done <= 1'b1;
      if (done_enable) done_status <= 1'b1;
    end

    if (!ap_rst_n) begin
      {s_axi_control_bvalid, s_axi_control_rvalid} <= '0;
      {start, done, global_enable, done_enable, done_status} <= '0;
      {source, target, count, factor} <= '0;
    end
  end

endmodule
