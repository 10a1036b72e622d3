// One word's copy, through ports in each of SystemVerilog's styles. A write of an address to the
// registers reads the word there, and writes it, plus `step`, 8 bytes further on. Beside
// that, the two fields of each beat of a stream come back on another, in the other order.
package styles_pkg;
  typedef struct packed {
    logic [63:0] addr;
    logic [2:0]  prot;
  } ax_t;
  typedef struct packed {
    ax_t  ar;
    logic ar_valid;
    logic r_ready;
  } req_t;
  typedef struct {
    logic ar_ready;
    logic r_valid;
    struct packed {
      logic [3:0][7:0] data;
      logic [1:0]      resp;
    } r;
  } rsp_t;
endpackage

interface write_bus #(parameter WIDTH = 8);
  logic awvalid, awready, wvalid, wready, bvalid, bready;
  logic [63:2] awaddr;
  logic [WIDTH-1:0] wdata;
  modport master(output awvalid, awaddr, wvalid, wdata, bready, input awready, wready, bvalid);
  modport slave(input awvalid, awaddr, wvalid, wdata, bready, output awready, wready, bvalid);
endinterface

module axi_port_styles #(parameter WIDTH = 32, parameter SCALE = 1) (
    input phi,
    input reset,
    output styles_pkg::req_t [0:0] source_req_o,
    input styles_pkg::rsp_t source_rsp_i[1],
    write_bus.master target,
    write_bus.slave control,
    input [7:0] step[2:1],
    input register,
    input s_axis_pair_valid,
    output s_axis_pair_ready,
    input [3:0] s_axis_pair_small,
    input [19:0] s_axis_pair_large,
    output m_axis_pair_valid,
    input m_axis_pair_ready,
    output [19:0] m_axis_pair_large,
    output [3:0] m_axis_pair_small,
    output logic \copy.done
);
  logic [63:0] address;
  logic reading;
  wire starts = control.awvalid && control.wvalid && !control.bvalid;
  assign control.awready = starts;
  assign control.wready = starts;
  assign source_req_o[0] = '{ar: '{addr: address, prot: 0}, ar_valid: reading, r_ready: 1};
  assign target.awaddr = address[63:2] + 2;
  assign target.bready = 1;
  assign {m_axis_pair_valid, s_axis_pair_ready} = {s_axis_pair_valid, m_axis_pair_ready};
  assign {m_axis_pair_large, m_axis_pair_small} = {s_axis_pair_large, s_axis_pair_small};

  always @(posedge phi)
    if (!reset) begin
      reading <= 0;
      control.bvalid <= 0;
      target.awvalid <= 0;
      target.wvalid <= 0;
      \copy.done <= 0;
    end else begin
      if (control.bready) control.bvalid <= 0;
      if (source_rsp_i[0].ar_ready) reading <= #1 0;
      if (target.awready) target.awvalid <= 0;
      if (target.wready) target.wvalid <= 0;
      if (starts) {address, reading, control.bvalid} <= {control.wdata, 2'b11};
      if (source_rsp_i[0].r_valid) begin
        target.wdata <= source_rsp_i[0].r.data + SCALE * step[2] + step[1] + register;
        {target.awvalid, target.wvalid} <= 2'b11;
      end
      \copy.done <= target.bvalid;
    end
endmodule

// Unused, so the module that it lacks must not matter.
module spare;
  absent absent (.a(0));
endmodule
