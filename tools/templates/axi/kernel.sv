// target[i] = source[i] * factor, for `count` 32-bit words. Both pointers are multiples of 4.
//
// Words pass through a FIFO. A read begins only when the FIFO has room for its whole burst, and a
// write only when the FIFO holds its whole burst, so neither can hold up the other's channel.
module kernel #(
    parameter int MaxBurst  = 32,  // In words, up to 256.
    parameter int FifoWords = 64   // A power of two, and at least twice that.
) (
    input  logic ap_clk,
    input  logic ap_rst_n,
    output logic irq,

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

    output logic        m_axi_arvalid,
    input  logic        m_axi_arready,
    output logic [63:0] m_axi_araddr,
    output logic [ 7:0] m_axi_arlen,
    output logic [ 2:0] m_axi_arsize,
    output logic [ 1:0] m_axi_arburst,
    input  logic        m_axi_rvalid,
    output logic        m_axi_rready,
    input  logic [31:0] m_axi_rdata,
    input  logic [ 1:0] m_axi_rresp,
    output logic        m_axi_awvalid,
    input  logic        m_axi_awready,
    output logic [63:0] m_axi_awaddr,
    output logic [ 7:0] m_axi_awlen,
    output logic [ 2:0] m_axi_awsize,
    output logic [ 1:0] m_axi_awburst,
    output logic        m_axi_wvalid,
    input  logic        m_axi_wready,
    output logic [31:0] m_axi_wdata,
    output logic [ 3:0] m_axi_wstrb,
    output logic        m_axi_wlast,
    input  logic        m_axi_bvalid,
    output logic        m_axi_bready,
    input  logic [ 1:0] m_axi_bresp
);

  localparam logic [2:0] FourBytes = 3'd2;
  localparam logic [1:0] Incrementing = 2'd1, Okay = 2'd0;

  typedef logic [31:0] count_t;
  typedef struct packed {
    logic        good;  // A word whose read has failed is not written.
    logic [31:0] value;
  } word_t;

  // The words of the next burst. AXI forbids one to cross a 4 KiB boundary.
  function automatic count_t burst_at(input logic [11:2] word_in_page, input count_t left);
    count_t to_boundary = 1024 - count_t'(word_in_page);
    count_t most = to_boundary < MaxBurst ? to_boundary : MaxBurst;
    return left < most ? left : most;
  endfunction

  logic start, busy, finish, failed;
  logic [63:0] source, target;
  logic [31:0] count, factor, run_factor;

  control control (.*);

  word_t fifo[FifoWords];
  logic [$clog2(FifoWords)-1:0] head, tail;
  count_t room;  // The FIFO's places that no read has claimed.
  count_t stored;  // The FIFO's words that no write has claimed.
  count_t to_read, to_write, read_burst, write_burst, beats_left, responses_due;
  logic [63:0] write_address;
  logic asked, received, write_begins, sent;

  assign read_burst = burst_at(m_axi_araddr[11:2], to_read);
  assign m_axi_arvalid = to_read != 0 && room >= read_burst;
  assign m_axi_arlen = 8'(read_burst - 1);
  assign m_axi_arsize = FourBytes;
  assign m_axi_arburst = Incrementing;
  assign m_axi_rready = 1'b1;
  assign asked = m_axi_arvalid && m_axi_arready;
  assign received = m_axi_rvalid && m_axi_rready;

  assign write_burst = burst_at(write_address[11:2], to_write);
  assign write_begins = to_write != 0 && stored >= write_burst && !m_axi_awvalid && beats_left == 0;
  assign m_axi_awsize = FourBytes;
  assign m_axi_awburst = Incrementing;
  assign m_axi_wvalid = beats_left != 0;
  assign m_axi_wdata = fifo[head].value;
  assign m_axi_wstrb = {4{fifo[head].good}};
  assign m_axi_wlast = beats_left == 1;
  assign m_axi_bready = 1'b1;
  assign sent = m_axi_wvalid && m_axi_wready;

  // The program may look at the results only once every write has had its response.
  assign finish = busy && to_write == 0 && responses_due == 0;

  always_ff @(posedge ap_clk) begin
    room <= room - (asked ? read_burst : 0) + count_t'(sent);
    stored <= stored - (write_begins ? write_burst : 0) + count_t'(received);
    responses_due <= responses_due + count_t'(write_begins) - count_t'(m_axi_bvalid);

    if (asked) begin
      m_axi_araddr <= m_axi_araddr + 4 * 64'(read_burst);
      to_read <= to_read - read_burst;
    end
    if (received) begin
      fifo[tail] <= '{good: m_axi_rresp == Okay, value: m_axi_rdata * run_factor};
      tail <= tail + 1;
    end

    if (m_axi_awready) m_axi_awvalid <= 1'b0;
    if (write_begins) begin
      m_axi_awvalid <= 1'b1;
      m_axi_awaddr <= write_address;
      m_axi_awlen <= 8'(write_burst - 1);
      beats_left <= write_burst;
      write_address <= write_address + 4 * 64'(write_burst);
      to_write <= to_write - write_burst;
    end
    if (sent) begin
      head <= head + 1;
      beats_left <= beats_left - 1;
    end

    if (received && m_axi_rresp != Okay || m_axi_bvalid && m_axi_bresp != Okay) failed <= 1'b1;
    if (finish) busy <= 1'b0;
    if (start && !busy) begin
      {busy, failed} <= 2'b10;
      m_axi_araddr <= source & ~64'd3;
      write_address <= target & ~64'd3;
      to_read <= count;
      to_write <= count;
      run_factor <= factor;
    end

    if (!ap_rst_n) begin
      {busy, failed, m_axi_awvalid, head, tail} <= '0;
      {to_read, to_write, beats_left, responses_due, stored} <= '0;
      room <= FifoWords;
    end
  end

endmodule
